from agents.understanding import wish_words


def test_every_pattern_compiles():
    tables = wish_words._tables()
    assert all(
        len(wish_words._patterns(t, key)) == len(row) for t in tables for key, row in tables[t].items()
    )
