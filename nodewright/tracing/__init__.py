"""A record of where one turn's time and tokens went. Outside a turn, nothing is recorded."""

from nodewright.tracing.spans import Span, Trace, begin_span, current_trace, span, tracing, with_trace_id

__all__ = ["Span", "Trace", "begin_span", "current_trace", "span", "tracing", "with_trace_id"]
