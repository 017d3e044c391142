"""A shop's API in FastAPI and Ariadne: pages, bulk lookups, jobs, writes and GraphQL. Customer N has N orders."""

from collections import Counter
from typing import Annotated, Any

from ariadne import ObjectType, QueryType, make_executable_schema
from ariadne.asgi import GraphQL
from fastapi import FastAPI, Header, HTTPException, Request, Response
from fastapi.responses import JSONResponse, RedirectResponse

Json = dict[str, Any]
app = FastAPI()
polls: Counter[str] = Counter()
payments: Counter[int] = Counter()
PAGE = 2


def orders_of(customer: int) -> list[Json]:
    return [{"id": 100 * customer + n, "total": n + 0.5} for n in range(customer)]


@app.get("/customers/{customer}/orders")
def orders(customer: int, request: Request, response: Response, at: int = 0) -> list[Json]:
    if at + PAGE < customer:
        response.headers["Link"] = f'<{request.url.include_query_params(at=at + PAGE)}>; rel="next"'
    return orders_of(customer)[at : at + PAGE]


def users_among(ids: list[int]) -> list[Json]:
    """In another order, and without the multiples of 3."""
    return [{"id": number, "name": f"user {number}"} for number in reversed(ids) if number % 3]


@app.get("/users")
def users(ids: str) -> Json:
    return {"users": users_among([int(each) for each in ids.split(",")])}


@app.post("/users/lookup")
def lookup(asked: dict[str, list[int]]) -> Json:
    return {str(user["id"]): user for user in users_among(asked["ids"])}


@app.get("/search")
def search(ids: str, most: int = 100) -> list[Json]:
    return users_among([int(each) for each in ids.split(",")])[:most]


@app.delete("/users/{number}", status_code=204)
def delete(number: int) -> None:
    if number % 3 == 0:
        raise HTTPException(404)


@app.post("/reports")
def report(asked: Json) -> Response:
    return Response(status_code=202, headers={"Location": f"/reports/{asked['id']}"})


@app.get("/reports/{number}")
def report_state(number: int) -> Response:
    polls[f"report {number}"] += 1
    if polls[f"report {number}"] == 1:
        return Response(status_code=202, headers={"Retry-After": "1"})
    return RedirectResponse(f"/customers/{number}/orders", 303)


@app.post("/exports", status_code=201)
def export(asked: Json) -> Json:
    return {"status": "queued", "urls": {"get": f"/exports/{asked['id']}"}}


@app.get("/exports/{number}")
def export_state(number: int) -> Json:
    polls[f"export {number}"] += 1
    if polls[f"export {number}"] == 1:
        return {"status": "running"}
    return {"status": "failed"} if number == 7 else {"status": "done", "rows": 10 * number}


@app.post("/payments")
def pay(payment: Json, idempotency_key: Annotated[int, Header()]) -> Response:
    """Takes each payment, and then fails to say so for every seventh."""
    assert payment["id"] == idempotency_key
    payments[idempotency_key] += 1
    return JSONResponse({"times": payments[idempotency_key]}, 500 if idempotency_key % 7 == 0 else 201)


@app.get("/files/{path:path}")
def file(path: str, request: Request) -> Response:
    return Response(f"{path}?{request.url.query}", headers={"ETag": f'"{len(path)}"'})


TYPES = """
type Query { customer(id: Int!): Customer }
type Customer { name: String!, credit: Int, orders(first: Int!, after: String): Orders! }
type Orders { nodes: [Order!]!, pageInfo: PageInfo! }
type Order { total: Float! }
type PageInfo { endCursor: String, hasNextPage: Boolean! }
"""
query, customers = QueryType(), ObjectType("Customer")
query.set_field("customer", lambda *_, id: {"id": id, "name": f"user {id}"})


@customers.field("credit")
def credit(customer: Json, _: object) -> int:
    if customer["id"] % 3 == 0:
        raise ValueError("The credit agency is closed.")
    return 100


@customers.field("orders")
def connection(customer: Json, _: object, first: int, after: str = "0") -> Json:
    end = int(after) + min(first, PAGE)
    page = {"endCursor": str(end), "hasNextPage": end < customer["id"]}
    return {"nodes": orders_of(customer["id"])[int(after) : end], "pageInfo": page}


app.add_route("/graphql", GraphQL(make_executable_schema(TYPES, query, customers)))
