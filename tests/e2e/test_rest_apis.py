"""Pages, jobs, bulk lookups, columns of URLs and writes: datasette, json-server, httpbin, FastAPI and Ariadne."""

import json

from harness.model_servers import Job, with_jobs

KEEP = {"onError": "keep"}
IDS = "select id from range(0, 12, 1, 2)"
ITEMS = {"outputType": "array<struct<id:bigint>>"}
TOTALS = {"outputType": "array<struct<total:double>>"}


def scores(result):
    return [row["score_error"]["kind"] if row.get("score_error") else row["score"] for row in result.rows]


def requests(result, line):
    return result.server.log.read_text().count(line)


def urls(*paths):
    return "select url from values " + ", ".join(f"('{path}')" for path in paths) + " t(url)"


DATASETTE = "/shop/items.json?_shape=objects&_size=4&kind={id}"


@with_jobs(
    link=Job("api-datasette", DATASETTE.replace("objects", "array"), IDS, ["id"], ITEMS | {"nextPage": "header:Link"}),
    url=Job("api-datasette", DATASETTE, IDS, ["id"], ITEMS | {"nextPage": "next_url", "replyPath": "rows"}),
    cursor=Job(
        "api-datasette", DATASETTE, IDS, ["id"], ITEMS | {"nextPage": "next", "pageParam": "_next", "replyPath": "rows"}
    ),
    json_server_link=Job(
        "api-json-server", "/items?kind={id}&_page=1&_limit=4", IDS, ["id"], ITEMS | {"nextPage": "header:Link"}
    ),
    number=Job("api-json-server", "/items?kind={id}&_limit=4", IDS, ["id"], ITEMS | {"pageParam": "_page"}),
)
def test_pages_are_joined(result):
    assert scores(result) == [[{"id": item} for item in range(100) if item % 10 == kind] for kind in range(12)]
    assert result.stats["requests"] in (10 * 3 + 2, 10 * 4 + 2)


@with_jobs(
    cached=Job(
        "api-shop",
        "/customers/{id}/orders?case=cached",
        "select id % 6 as id from range(0, 12, 1, 2)",
        ["id"],
        TOTALS | KEEP | {"nextPage": "header:Link", "maxPages": 2, "cache": "$DIRECTORY/pages", "details": True},
        estimate=True,
    )
)
def test_pages_are_estimated_counted_and_cached(result):
    assert [each if each == "reply" else len(each) for each in scores(result)] == [0, 1, 2, 3, 4, "reply"] * 2
    # The estimate's sample is stored, so only the row that failed is asked for again.
    assert (result.estimate["requests"], requests(result, "case=cached")) == (9, 9 + 2)
    assert max(row["score_details"]["attempts"] for row in result.rows) == 2


ORDERS = """query($id: Int!, $after: String) { customer(id: $id) {
    orders(first: 9, after: $after) { nodes { total } pageInfo { endCursor hasNextPage } } } }"""
GRAPHQL = {"protocol": "rest", "envelope": "variables"}
CREDIT = GRAPHQL | KEEP | {"params": json.dumps({"query": "query($id: Int!) { customer(id: $id) { name credit } }"})}


@with_jobs(
    graphql=Job(
        "api-shop",
        "/graphql",
        IDS,
        ["id"],
        GRAPHQL
        | TOTALS
        | {"params": json.dumps({"query": ORDERS}), "replyPath": "data.customer.orders.nodes"}
        | {"nextPage": "data.customer.orders.pageInfo.endCursor", "pageParam": "variables.after"},
    ),
)
def test_all_orders_come(result):
    assert scores(result) == [[{"total": n + 0.5} for n in range(customer)] for customer in range(12)]


@with_jobs(job=Job("api-shop", "/reports", IDS, ["id"], TOTALS | {"protocol": "rest", "nextPage": "header:Link"}))
def test_a_job_is_submitted_once_and_all_its_pages_come(result):
    assert scores(result) == [[{"total": n + 0.5} for n in range(customer)] for customer in range(12)]
    assert requests(result, "POST /reports") == 12


@with_jobs(
    partial=Job(
        "api-shop",
        "/graphql",
        IDS,
        ["id"],
        CREDIT | {"replyPath": "data.customer", "outputType": "name string, credit int"},
    )
)
def test_a_partial_answer_that_lacks_what_is_asked_for_is_an_error(result):
    assert scores(result) == [{"name": f"user {n}", "credit": 100} if n % 3 else "reply" for n in range(12)]
    assert "agency is closed" in result.rows[0]["score_error"]["message"]


@with_jobs(
    partial=Job(
        "api-shop",
        "/graphql",
        IDS,
        ["id"],
        CREDIT
        | {"outputType": "data struct<customer:struct<name:string,credit:int>>, errors array<struct<message:string>>"},
    )
)
def test_a_partial_answer_is_data_with_its_errors(result):
    assert [each["data"]["customer"]["credit"] for each in scores(result)] == [None, 100, 100] * 4
    assert [each["errors"] for each in scores(result)] == [
        [{"message": "The credit agency is closed."}],
        None,
        None,
    ] * 4


@with_jobs(
    exports=Job(
        "api-shop",
        "/exports",
        IDS,
        ["id"],
        {"protocol": "rest", "poll": "urls.get", "retryWhen": "status=queued,status=running", "repeatable": False}
        | {"errorWhen": "status=failed", "outputType": "rows int", "details": True}
        | KEEP,
    )
)
def test_a_job_is_submitted_once_and_polled(result):
    assert scores(result) == ["reply" if n == 7 else {"rows": 10 * n} for n in range(12)]
    assert (requests(result, "POST /exports"), requests(result, "GET /exports/")) == (12, 24)
    assert {row["score_details"]["attempts"] for row in result.rows} == {3}


REPEATED = "select nullif(id div 2, 5) as id from range(0, 240, 1, 2)"
BULK = {"batchSize": 60, "outputType": "kind int"}


@with_jobs(
    datasette=Job(
        "api-datasette", "/shop/items.json?_shape=objects&id__in={id*}", REPEATED, ["id"], BULK | {"replyPath": "rows"}
    ),
    keyed=Job("api-datasette", "/shop/items.json?_shape=object&id__in={id*}", REPEATED, ["id"], BULK),
    json_server=Job("api-json-server", "/items{?id*}", REPEATED, ["id"], BULK),
    cut_short=Job("api-datasette", "/shop/items.json?_shape=array&_size=20&id__in={id*}", REPEATED, ["id"], BULK),
)
def test_a_bulk_lookup_gives_each_row_its_own(result):
    assert scores(result) == [{"kind": n // 2 % 10} if n // 2 != 5 and n < 200 else None for n in range(240)]
    assert 4 <= result.stats["requests"] <= 14


@with_jobs(
    body=Job(
        "api-shop",
        "/users/lookup",
        REPEATED,
        ["id"],
        {"protocol": "rest", "sendAs.id": "ids", "matchOn": "id", "outputType": "name string"},
    )
)
def test_ids_go_as_a_list_in_the_body(result):
    assert scores(result) == [{"name": f"user {n // 2}"} if n // 2 % 3 and n // 2 != 5 else None for n in range(240)]
    assert requests(result, "POST /users/lookup") == 12


@with_jobs(
    whole=Job("api-shop", "/search?ids={id*}", REPEATED, ["id"], {"outputType": "name string"}),
    capped=Job("api-shop", "/search?most=4&ids={id*}", REPEATED, ["id"], {"outputType": "name string"}),
)
def test_no_id_is_lost_to_a_cap_that_the_service_does_not_mention(result):
    assert scores(result) == [{"name": f"user {n // 2}"} if n // 2 % 3 and n // 2 != 5 else None for n in range(240)]


@with_jobs(
    httpbin=Job(
        "api-httpbin",
        "{url}",
        urls(
            "$ORIGIN/range/26",
            *(f"$ORIGIN/redirect-to?url=/range/3&status_code={status}" for status in (301, 302, 303, 307)),
            "$ORIGIN/status/404",
            "$ORIGIN/status/403",
            "$ORIGIN/redirect/11",
            "$ORIGIN/delay/5",
            "http://127.0.0.1:$CLOSED_PORT/",
            "no URL",
        ),
        ["url"],
        KEEP | {"allowHosts": "127.0.0.1", "replyFormat": "binary", "nullOn": 404, "requestTimeout": "1s"},
    )
)
def test_a_column_of_urls(result):
    letters = b"abcdefghijklmnopqrstuvwxyz"
    assert scores(result) == [letters, *[b"abc"] * 4, None, "rejected", "reply", "timeout", "connection", "invalid"]


@with_jobs(
    nginx=Job(
        "api-https",
        "{url}",
        urls("https://127.0.0.1:$PORT/a", "https://localhost:$PORT/b", "https://127.0.0.1:$PORT/c"),
        ["url"],
        KEEP | {"allowHosts": "127.0.0.1,localhost", "replyFormat": "text", "caFile": "$DIRECTORY/authority.pem"},
    )
)
def test_each_host_must_show_its_own_certificate(result):
    assert scores(result) == ["/a", "connection", "/c"]
    assert "certificate" in result.rows[1]["score_error"]["message"]


@with_jobs(
    own=Job(
        "api-httpbin",
        "{url}",
        urls("$ORIGIN/basic-auth/ada/p%C3%A4ss:word", "$ORIGIN/basic-auth/ada/other"),
        ["url"],
        KEEP | {"allowHosts": "$ORIGIN", "basicUser": "ada", "basicPassword": "päss:word", "outputType": "user string"},
    )
)
def test_basic_authentication(result):
    assert scores(result) == [{"user": "ada"}, "rejected"]


@with_jobs(
    head=Job(
        "api-httpbin",
        "/range/{id}",
        "select 500 as id",
        ["id"],
        {"method": "HEAD", "replyHeaders": "Content-Length,ETag,X-No"},
    )
)
def test_head_gives_the_status_and_headers(result):
    assert scores(result) == [200]
    assert result.rows[0]["score_details"]["headers"] == {"content-length": "500", "etag": "range500"}


@with_jobs(
    files=Job(
        "api-shop",
        "/files/{+path}{?a,b}",
        "select * from values ('x/y z', 1, '&'), ('x', null, 'b'), ('x', null, null) t(path, a, b)",
        ["path", "a", "b"],
        {"replyFormat": "text"},
    )
)
def test_a_path_and_an_optional_query(result):
    assert scores(result) == ["x/y z?a=1&b=%26", "x?b=b", "x?"]


@with_jobs(
    json_server=Job(
        "api-json-server", "/notes/{id}", IDS, ["id"], {"method": "DELETE", "nullOn": 404, "repeatable": False}
    )
)
def test_delete(result):
    assert scores(result) == [200] * 10 + [None] * 2
    assert requests(result, "DELETE /notes/") == 12


PAY = KEEP | {"protocol": "rest", "header.Idempotency-Key": "{=id}", "repeatable": False, "outputType": "times int"}


@with_jobs(payments=Job("api-shop", "/payments", "select id from range(0, 30, 1, 2)", ["id"], PAY))
def test_a_write_that_is_not_repeatable_is_sent_once(result):
    assert scores(result) == [{"times": 1} if n % 7 else "unknown" for n in range(30)]
    assert requests(result, "POST /payments ") == 30


@with_jobs(
    check=Job("api-shop", "/payments?unsent", IDS, ["id"], PAY, check=True),
    estimate=Job("api-shop", "/payments?unsent", IDS, ["id"], PAY, estimate=True),
    delete=Job("api-shop", "/payments/{id}?unsent", IDS, ["id"], {"method": "DELETE"}, estimate=True),
)
def test_nothing_is_tried_that_is_not_repeatable(result):
    assert "Use preview" in result.error
    assert requests(result, "unsent") == 0
