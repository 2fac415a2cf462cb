"""The part of format 2 that counts observed entries as they come and go."""

_QUARTER = "substr({0}updated, 1, 14) || printf('%02d', substr({0}updated, 15, 2) / 15 * 15)"
_KEY = "{0}id >= 1 << 32, " + _QUARTER + ", ifnull({0}source, ''), {0}author"
_IS_COUNTED = "{0}id < 1 << 48"
_OF_OLD = f"(is_turn, quarter, source, author) = ({_KEY.format('old.')})"
_ADD_NEW = (
    f"INSERT INTO tallies SELECT {_KEY.format('new.')}, 1 WHERE {_IS_COUNTED.format('new.')} "
    "ON CONFLICT DO UPDATE SET entries = entries + 1;"
)
_TAKE_OLD = (
    f"UPDATE tallies SET entries = entries - 1 WHERE {_IS_COUNTED.format('old.')} AND {_OF_OLD};"
    f"DELETE FROM tallies WHERE {_OF_OLD} AND entries = 0;"
)

TABLES = f"""
-- How many live notes and turns are dated in each quarter of an hour. In any time zone, a day is
-- made of whole quarters.
CREATE TABLE tallies(
    is_turn INTEGER NOT NULL,
    quarter TEXT NOT NULL,
    source TEXT NOT NULL,
    author TEXT NOT NULL,
    entries INTEGER NOT NULL,
    PRIMARY KEY(is_turn, quarter, source, author)
) WITHOUT ROWID;
INSERT INTO tallies SELECT {_KEY.format("")}, count(*) FROM everything
    WHERE {_IS_COUNTED.format("")} GROUP BY 1, 2, 3, 4;
CREATE TRIGGER tally_new_row AFTER INSERT ON everything BEGIN {_ADD_NEW} END;
CREATE TRIGGER tally_deleted_row AFTER DELETE ON everything BEGIN {_TAKE_OLD} END;
CREATE TRIGGER tally_changed_row AFTER UPDATE OF id, updated, source, author ON everything
    BEGIN {_TAKE_OLD} {_ADD_NEW} END;
"""
