import pytest

from gardener_mcp.search.parse.query import parse

# Each is written once with the particulars of the note, and once with those of the paste.
OF_THE_NOTE = {"root": "/home/dev/shop", "name": "invoices", "n": 41, "id": "3fa9c1d07e"}
OF_THE_PASTE = {"root": "/tmp/build-7kq2/api", "name": "refunds", "n": 1207, "id": "b77e02aa41"}
OUTPUTS = {
    "python": """Traceback (most recent call last):
  File "{root}/{name}.py", line {n}, in save_{name}
    cursor.execute(sql, params)
  File "{root}/.venv/lib/python3.12/site-packages/psycopg/cursor.py", line 97, in execute
    raise ex.with_traceback(None)
psycopg.errors.NotNullViolation: null value in column "{name}_id" violates NOT NULL constraint""",
    "chained": """Traceback (most recent call last):
  File "{root}/{name}.py", line {n}, in load
    return cache[key]
KeyError: '{name}'

During handling of the above exception, another exception occurred:

Traceback (most recent call last):
  File "{root}/main.py", line 3, in <module>
    load()
PermissionError: [Errno 13] Permission denied: '{root}/{name}.toml'""",
    "on one line": 'Traceback (most recent call last): File "{root}/{name}.py", line {n}, in f '
    "RecursionError: maximum recursion depth exceeded",
    "node": """{root}/src/{name}.js:{n}
    return rows.map(render);
                ^

TypeError: Cannot read properties of undefined (reading '{name}')
    at list ({root}/src/{name}.js:{n}:17)
    at async Promise.all (index 0)
    at process.processTicksAndRejections (node:internal/process/task_queues:95:5)

Node.js v22.3.0""",
    "java": """Exception in thread "pool-{n}" org.shop.{name}.JobException: Job {n} was aborted
\tat org.shop.{name}.Runner.run(Runner.java:{n})
\tat java.base/java.lang.Thread.run(Thread.java:840)
Caused by: java.net.SocketTimeoutException: Read timed out
\tat java.base/sun.nio.ch.NioSocketImpl.timedRead(NioSocketImpl.java:288)
\t... {n} more""",
    "go": """panic: assignment to entry in nil map

goroutine {n} [running]:
main.(*Store).{name}(0xc000{id}, {{0x4b, 0x3}})
\t{root}/{name}.go:{n} +0x1d
exit status 2""",
    "rust panic": """thread 'main' panicked at src/{name}.rs:{n}:5:
attempt to subtract with overflow
note: run with `RUST_BACKTRACE=1` environment variable to display a backtrace""",
    "rustc": """   Compiling {name} v0.1.0 ({root})
error[E0382]: borrow of moved value: `{name}`
  --> src/{name}.rs:{n}:20
   |
{n} |     println!("{{}}", {name});
error: could not compile `{name}` (bin "{name}") due to 1 previous error""",
    "gcc": "{root}/{name}.c:{n}:9: error: implicit declaration of function ‘open_{name}’",
    "tsc": "src/{name}.ts({n},25): error TS7006: Parameter '{name}' implicitly has an 'any' type.",
    "pytest": """=========================== FAILURES ===========================
_________________________ test_{name} __________________________
    def test_{name}():
>       total(rows)
E       ZeroDivisionError: division by zero

tests/test_{name}.py:{n}: ZeroDivisionError
FAILED tests/test_{name}.py::test_{name} - ZeroDivisionError: division by zero
==================== 1 failed, {n} passed in 0.{n}s ====================""",
    "npm": """npm error code ERESOLVE
npm error ERESOLVE unable to resolve dependency tree
npm error While resolving: {name}@1.0.{n}
npm error A complete log of this run can be found in: {root}/_logs/{id}-debug-0.log""",
    "shell": "$ tar -xzf {name}.tgz\ntar: {name}.tgz: Cannot open: No space left on device",
    "ssh": "ssh: connect to host 10.0.0.{n} port 22: Connection refused",
    "log": """2026-03-01T10:00:{n}Z INFO started {name}
2026-03-01 10:02:11,{n} ERROR [worker-{n}] lease -renewal NOT granted for {id}
2026-03-01 10:02:12,{n} INFO stopping""",
    "json": '{{"time":"2026-03-01T10:00:00Z","level":"error","msg":"upstream handshake failed",'
    '"trace":"{id}","path":"/{name}"}}',
    "colours": "\x1b[31merror\x1b[0m: linker `{name}` not found\r\n",
    "postgres": 'violates unique constraint "{name}_pkey"',
    "relation": 'relation "{name}" does not exist',
}


@pytest.mark.parametrize("kind", OUTPUTS)
def test_a_paste_finds_the_same_error_with_other_particulars(store, kind):
    notes = {other: output.format(**OF_THE_NOTE) for other, output in OUTPUTS.items()}
    store.put(**{f"n{number}": note for number, note in enumerate(notes.values())})
    store.put(rival="The refunds job runs in /tmp/build-7kq2/api, from refunds.py")
    hits = store.find(OUTPUTS[kind].format(**OF_THE_PASTE))
    assert hits[0].content == notes[kind]
    assert (hits.is_absent, list(hits.missing)) == (False, [])


def test_of_two_notes_with_the_error_the_one_with_the_name_comes_first(store):
    store.put(n1="KeyError: 'tenant_id' after login", n2="KeyError: 'order_id'")
    assert store.names("KeyError: 'tenant_id'") == ["n1", "n2"]


def test_an_error_that_was_never_stored_is_absent(store):
    store.put(note=OUTPUTS["python"].format(**OF_THE_NOTE))
    assert store.find(OUTPUTS["chained"].format(**OF_THE_NOTE)).is_absent


@pytest.mark.parametrize("frames", [50, 9_000])
def test_a_long_trace_is_searched_by_its_telling_lines(store, frames):
    memo = store.garden.memo("OverflowError: the ledger is full. Archive old years.")
    store.chat(("user", "It says OverflowError: the ledger is full"), "Archive old years")
    stack = (
        f'  File "/srv/app/m{n}.py", line {n}, in step{n}\n    call{n}(a, b)\n'
        for n in range(frames)
    )
    trace = f"Traceback (most recent call last):\n{''.join(stack)}OverflowError: the ledger is full"
    assert store.names(trace)[0] == store.garden.recall(trace)[0].name == memo.name
    assert "the ledger is full" in str(store.garden.handover(query=trace))
    assert "telling lines" in store.notices(trace)
    assert len(parse(trace).terms) == 5


def test_a_paste_leaves_few_terms():
    lines = (f"error: {' '.join(f'word{n}x{m}' for m in range(40))}" for n in range(200))
    assert sum(len(term.forms) for term in parse("\n".join(lines)).terms) <= 20


def test_a_paste_has_no_operators(store):
    query = parse('error: "a b" NOT valid on 2026-03-01 -staging\nsince yesterday', store.now)
    assert (query.period, query.negated) == (None, [])
    assert not any(term.required for term in query.terms)


def test_an_error_of_one_line_may_be_narrowed(store):
    store.chat("TimeoutError: upstream", days_ago=1)
    store.chat("TimeoutError: upstream upstream", "TimeoutError: staging", days_ago=30)
    found = store.texts('TimeoutError: upstream yesterday -"staging"')
    assert found == ["TimeoutError: upstream", "TimeoutError: upstream upstream"]


@pytest.mark.parametrize(
    "query", ['"TypeError: x is undefined"', 'error "connection pool"', 'deploy cluster "blue"']
)
def test_a_short_query_in_quotes_is_still_a_phrase(query):
    assert [term.text for term in parse(query).terms if term.required] == [query.split('"')[1]]


def test_a_long_text_without_an_error_is_read_from_its_start(store):
    store.put(note="The zebra crossing")
    query = "zebra crossing\n" + "and so on\n" * 5_000
    assert store.names(query) == ["note"]
    assert "first 2,000 characters" in store.notices(query)
