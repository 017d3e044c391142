"""A REST API in FastAPI, whose answers show what it was sent."""

import datetime
import decimal
from typing import Annotated
from urllib.parse import unquote

from fastapi import FastAPI, Form, Header, HTTPException, Request, Response, UploadFile
from fastapi.responses import PlainTextResponse
from pydantic import Base64Bytes, BaseModel

app = FastAPI()


class Customer(BaseModel):
    name: str
    since: datetime.date
    limits: dict[str, int]


class Billing(BaseModel):
    total: decimal.Decimal
    paid_at: list[datetime.datetime]
    receipt: Base64Bytes


class Account(BaseModel):
    customer: Customer
    billing: Billing


@app.post("/risk")
def risk(account: Account):
    return {"label": account.customer.name, "probabilities": {"low": 0.25, "high": 0.75}, "account": account}


@app.post("/predictions")
def predictions(rows: list[dict]):
    return {"predictions": [{"result": {"p": row["id"] / 2, "extra": [{}]}} for row in rows]}


@app.get("/users/{number}")
def user(number: int, lang: str):
    if number % 3 == 0:
        raise HTTPException(404, "No such user")
    return {"name": f"{lang} {number}", "address": {"city": "Zürich", "zip": 8000}, "roles": []}


@app.get("/echo/{text}/end")
@app.get("/echo/{text:path}")
def echo(request: Request, q: str):
    """From the raw path, since Starlette decodes it before it looks for slashes."""
    segments = [unquote(part) for part in request.scope["raw_path"].decode().split("/")[2:]]
    return {"segments": segments, "query": dict(request.query_params), "host": request.url.hostname}


@app.patch("/form/{number}")
def form(
    number: int, text: Annotated[str, Form()], tags: Annotated[list[str], Form()], x_row: Annotated[int, Header()]
):
    return {"text": text, "tags": tags, "sum": number + x_row}


@app.post("/upload")
async def upload(file: UploadFile, note: Annotated[str, Form()]):
    return {"name": file.filename, "type": file.content_type, "hex": (await file.read()).hex(), "note": note}


@app.put("/reverse")
async def reverse(request: Request):
    return Response((await request.body())[::-1], media_type=request.headers["content-type"])


@app.post("/shout", response_class=PlainTextResponse)
async def shout(request: Request):
    return (await request.body()).decode().upper()
