"""The table of a Postgres store, and the function that runs a list of commands on it in one transaction.

Both are part of the stored format: a change to either needs a new format, and a migration in `SET_UP`.
Deadlines are in seconds on the server's clock, so the workers' clocks need not agree.
"""

from claw_core.store.base import FORMAT_VERSION

#: The mark holds the format, and a random name by which a worker knows that the data is still the same.
#: It is a row among the entries, so that it goes when they go.
READ_MARK = "SELECT value FROM claw_entries WHERE group_name = 'claw' AND key = 'format'"
RUN = "SELECT claw_run($1::text, $2::jsonb, $3::jsonb, $4::integer)"

_TABLE = """
CREATE TABLE claw_entries (
    group_name text COLLATE "C", key text COLLATE "C", value text NOT NULL, deadline float8 NOT NULL,
    owner text COLLATE "C", state text COLLATE "C", position text COLLATE "C",
    PRIMARY KEY (group_name, key)
);
CREATE INDEX claw_by_expiry ON claw_entries (deadline);
CREATE INDEX claw_by_time ON claw_entries (group_name, position) WHERE position IS NOT NULL;
CREATE INDEX claw_by_owner ON claw_entries (group_name, owner, position) WHERE owner IS NOT NULL;
CREATE INDEX claw_by_state ON claw_entries (group_name, state, position) WHERE state IS NOT NULL;
CREATE INDEX claw_by_owner_and_state ON claw_entries (group_name, owner, state, position) WHERE state IS NOT NULL;
"""

# Plans are cached, so one made while the table was small must not scan it. For a like reason, a live row is
# `deadline - moment > 0`: written so, the planner cannot take the index of deadlines for a short cut.
_FUNCTION = f"""
CREATE OR REPLACE FUNCTION claw_run(mark text, locks jsonb, commands jsonb, to_sweep integer) RETURNS json
LANGUAGE plpgsql SET lock_timeout = '4s' SET enable_seqscan = off SET jit = off AS $function$
DECLARE
    found_mark text := ({READ_MARK});
    moment float8;
    wanted jsonb;
    command jsonb;
    operation text;
    the_group text;
    the_key text;
    reply json;
    replies json[] := '{{}}';
    swept integer := 0;
BEGIN
    IF split_part(found_mark, ':', 2) IS DISTINCT FROM split_part(mark, ':', 2) THEN
        RAISE 'Postgres has lost its data';
    ELSIF found_mark <> mark THEN
        RAISE 'Postgres now has another format';
    ELSIF current_setting('transaction_isolation') <> 'read committed' THEN
        -- At a stricter level, a check would not see what was committed while it waited for its lock.
        RAISE 'its transactions are not read committed';
    END IF;

    FOR wanted IN SELECT jsonb_array_elements(locks) LOOP
        IF (wanted->>1)::boolean THEN
            PERFORM pg_advisory_xact_lock((wanted->>0)::bigint);
        ELSE
            PERFORM pg_advisory_xact_lock_shared((wanted->>0)::bigint);
        END IF;
    END LOOP;
    moment := extract(epoch FROM clock_timestamp());

    FOR command IN SELECT jsonb_array_elements(commands) LOOP
        operation := command->>'operation';
        the_group := command->>'group';
        the_key := command->>'key';
        reply := NULL;
        IF (command->>'synced')::boolean AND current_setting('synchronous_commit') = 'off' THEN
            PERFORM set_config('synchronous_commit', 'on', true);
        END IF;

        CASE operation
        WHEN 'get' THEN
            SELECT to_json(value) INTO reply FROM claw_entries
            WHERE group_name = the_group AND key = the_key AND deadline - moment > 0;
        WHEN 'last' THEN
            SELECT to_json(value) INTO reply FROM claw_entries
            WHERE group_name = the_group AND deadline - moment > 0 ORDER BY key DESC LIMIT 1;
        WHEN 'items', 'since' THEN
            SELECT coalesce(json_agg(ARRAY[key, value COLLATE "C"] ORDER BY key), '[]') INTO reply FROM (
                SELECT key, value FROM claw_entries
                WHERE group_name = the_group AND key >= the_key AND deadline - moment > 0
                ORDER BY key LIMIT (command->>'limit')::integer
            ) AS listed;
        WHEN 'page' THEN
            -- Planned anew each time, so that it takes the index that suits the filters given.
            EXECUTE format(
                'SELECT to_json(ARRAY(
                    SELECT json_build_array(key, value) FROM claw_entries
                    WHERE group_name = $1 AND ($2 IS NULL OR owner = $2) AND ($3 IS NULL OR state = $3)
                    AND position > $4 AND position < $5 AND deadline - $6 > 0 ORDER BY position %s LIMIT $7))',
                CASE WHEN (command->>'latest_first')::boolean THEN 'DESC' ELSE 'ASC' END
            ) INTO reply USING the_group, command->>'owner', command->>'state', command->'bounds'->>0,
                command->'bounds'->>1, moment, (command->>'limit')::integer;
        WHEN 'prolong' THEN
            UPDATE claw_entries SET deadline = moment + (command->>'seconds')::float8
            WHERE group_name = the_group AND deadline - moment > 0;
        WHEN 'clear' THEN
            DELETE FROM claw_entries WHERE group_name = the_group;
        WHEN 'delete' THEN
            DELETE FROM claw_entries WHERE group_name = the_group AND key = the_key;
        WHEN 'put' THEN
            reply := 'true';
        WHEN 'add' THEN
            -- LIMIT keeps it one look-up for each key. As a join, it might read the whole group.
            reply := to_json(NOT EXISTS (
                SELECT FROM jsonb_array_elements(command->'rows') AS given, LATERAL (
                    SELECT FROM claw_entries
                    WHERE group_name = the_group AND key = given->>0 AND deadline - moment > 0 LIMIT 1
                ) AS taken
            ) AND (command->>'old' = '' OR EXISTS (
                SELECT FROM claw_entries WHERE group_name = the_group AND key = the_key
                AND strpos(value, command->>'old') > 0 AND deadline - moment > 0
            )));
        WHEN 'swap' THEN
            reply := to_json(EXISTS (
                SELECT FROM claw_entries
                WHERE group_name = the_group AND key = the_key AND value = command->>'old' AND deadline - moment > 0
            ));
        END CASE;

        IF operation IN ('put', 'add', 'swap') AND reply::text = 'true' THEN
            INSERT INTO claw_entries
            SELECT the_group, given->>0, given->>1, moment + (command->>'seconds')::float8,
                given->2->>0, given->2->>1, given->2->>2
            FROM jsonb_array_elements(command->'rows') AS given
            ON CONFLICT (group_name, key) DO UPDATE SET value = excluded.value, deadline = excluded.deadline,
                owner = excluded.owner, state = excluded.state, position = excluded.position;
        END IF;
        replies := array_append(replies, reply);
    END LOOP;

    -- It comes last and waits for no row, so it cannot be part of a deadlock.
    -- It spares what has only just expired, which a transaction that began earlier may be prolonging.
    IF to_sweep > 0 THEN
        DELETE FROM claw_entries WHERE ctid = ANY (ARRAY(
            SELECT ctid FROM claw_entries WHERE deadline <= moment - 60 LIMIT to_sweep FOR UPDATE SKIP LOCKED
        ));
        GET DIAGNOSTICS swept = ROW_COUNT;
    END IF;
    RETURN json_build_array(replies, swept);
END
$function$;
"""

#: One transaction, under a lock for which workers that start together queue. It gives the mark.
SET_UP = f"""
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
SET LOCAL lock_timeout = '4s';
SET LOCAL synchronous_commit = on;
SELECT pg_advisory_xact_lock({int.from_bytes(b"claw")});
DO $set_up$ BEGIN
    IF NOT EXISTS (SELECT FROM pg_tables WHERE tablename = 'claw_entries' AND schemaname = ANY (current_schemas(false)))
    THEN
        {_TABLE}
        {_FUNCTION}
    END IF;
END $set_up$;
INSERT INTO claw_entries VALUES ('claw', 'format', '{FORMAT_VERSION}:' || gen_random_uuid(), 'Infinity')
ON CONFLICT DO NOTHING;
{READ_MARK}
"""
