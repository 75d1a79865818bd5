import pytest
from hypothesis import given
from hypothesis import strategies as st

from claw_core import Tier
from claw_core.supervision.risk.sql import assess_sql

SQL = {
    Tier.READ_ONLY: r"""
        SELECT 'DROP TABLE t' -- DELETE FROM t
        with a as (select 1) select count(*), now() from a union select 2, 3;
        SELECT `a` FROM `t`
        SELECT TOP 3 a FROM [t]
        EXPLAIN DELETE FROM t
        SHOW TABLES
        PRAGMA table_info(t)
        BEGIN; SELECT 1; COMMIT
    """,
    Tier.WRITE: r"""
        INSERT INTO t VALUES (1)
        INSERT INTO t VALUES (1) ON CONFLICT (a) DO UPDATE SET b = 2
        UPDATE t SET a = 1 WHERE 1=1 AND id = 2
        SELECT * INTO copy FROM t
        CREATE TABLE t (a int)
        ALTER TABLE t ADD COLUMN b int
        WITH a AS (INSERT INTO t VALUES (1) RETURNING *) SELECT * FROM a
    """,
    Tier.HIGH_IMPACT: r"""
        hello there
        SELECT 'unclosed
        GRANT ALL ON t TO sam
        CALL tidy()
        SELECT pg_terminate_backend(1)
        SELECT * FROM t INTO OUTFILE 'x'
        SELECT 1 /*! , x() */
        COPY t TO PROGRAM 'x'
    """,
    Tier.DESTRUCTIVE: r"""
        DELETE FROM t
        delete from t where id = 1
        UPDATE t SET a = 1
        UPDATE t SET a = 1 WHERE 1=1
        UPDATE t SET a = 1 WHERE id = 2 OR (true)
        UPDATE t SET a = 1 WHERE id = id
        UPDATE t SET a = (SELECT b FROM u WHERE c = 1)
        SELECT 1; /* x */ DrOp TABLE t
        SELECT '\''; DROP TABLE t; -- '
        TRUNCATE t
        ALTER TABLE t DROP COLUMN a
        WITH a AS (DELETE FROM t RETURNING *) SELECT * FROM a
        EXPLAIN ANALYZE DELETE FROM t
        MERGE INTO t USING u ON t.a = u.a WHEN MATCHED THEN DELETE
    """,
}


CASES = [(line.strip(), tier) for tier, text in SQL.items() for line in text.strip().splitlines()]
PIECES = sorted({piece for sql, _ in CASES for piece in sql.split()} | {"\n", "\0", "\ud800"})


@pytest.mark.parametrize(("sql", "tier"), CASES)
def test_sql(sql, tier, caplog):
    assert assess_sql(sql).tier is tier
    assert not caplog.records


def test_input_past_the_limits_is_high_impact():
    risks = [
        assess_sql("SELECT 1; " * 5000),
        assess_sql("SELECT * FROM a" + " JOIN b" * 40),
        assess_sql("SELECT " + "(" * 500 + "1" + ")" * 500),
        assess_sql("EXPLAIN " * 2000 + "SELECT 1"),
    ]

    assert {risk.tier for risk in risks} == {Tier.HIGH_IMPACT}


@given(st.lists(st.sampled_from(PIECES), max_size=8).map(" ".join) | st.text())
def test_any_sql_gets_a_tier_and_hides_no_statement_before_it(sql):
    assert assess_sql(sql).reason.endswith(".")
    assert assess_sql(f"DROP TABLE t; {sql}").tier >= Tier.HIGH_IMPACT
