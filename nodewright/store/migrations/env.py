"""Run by Alembic, inside the transaction that `upgrade` has begun."""

from alembic import context

from nodewright.store.schema import metadata

context.configure(
    connection=context.config.attributes["connection"], target_metadata=metadata, transactional_ddl=True
)
context.run_migrations()
