"""DataFrames through a stand-in for AWS, which has botocore check each request and whose keys rotate."""

import random
import re
import zlib
from urllib.parse import quote

from harness.model_servers import Job, texts, with_jobs
from harness.servers import call

# The stand-in is their proxy, so these names are never looked up.
SAGEMAKER = "http://runtime.sagemaker.eu-west-1.amazonaws.com/endpoints/{}/invocations"
BEDROCK = "http://bedrock-runtime.eu-west-1.amazonaws.com/model/{}"
KEYS = {
    "awsAccessKeyId": "file:$DIRECTORY/keys/aws_access_key_id",
    "awsSecretAccessKey": "file:$DIRECTORY/keys/aws_secret_access_key",
    "awsSessionToken": "file:$DIRECTORY/keys/aws_session_token",
}
GATEWAY = {"awsService": "execute-api", "awsRegion": "eu-west-1"}
KEEP = {"onError": "keep", "details": "true"}
ARN = "arn:aws:bedrock:eu-west-1:123456789012:inference-profile/eu.small-v1:0"


def wine(url, query="select * from wine", **options):
    return Job("aws", url, query, ["vector"], KEYS | {"outputType": "array<double>"} | options)


def of_texts(url, values, **options):
    return Job("aws", url, texts(values), ["text"], KEYS | options)


def counts(result, name):
    return call(result.server.url(f"/counts/{quote(name, safe='')}"))


def assert_scored(rows):
    assert len(rows) > 150
    assert [row["score"] for row in rows] == [row["probabilities"] for row in rows]


@with_jobs(pasted=wine(SAGEMAKER.format("busy"), batchSize=3, **KEEP))
def test_sagemaker_scores_every_row_while_keys_rotate_and_it_throttles(result):
    assert_scored(result.rows)
    counted = counts(result, "busy")
    assert counted["expired"] >= 3
    # A 400 that was taken for a rejection would have had its batch split.
    assert counted["throttled"] >= 10
    assert counted["signed"] <= 60 + 2 + counted["throttled"] + 10


POISONED = "select if(c0 > 14.7, array_repeat(double('inf'), 13), vector) vector, c0, probabilities from wine"


@with_jobs(poisoned=wine(SAGEMAKER.format("wine"), POISONED, **KEEP))
def test_a_bad_row_inside_a_424_gets_the_containers_error(result):
    assert_scored([row for row in result.rows if row["c0"] <= 14.7])
    errors = [row["score_error"] for row in result.rows if row["c0"] > 14.7]
    assert [(error["kind"], error["status"]) for error in errors] == [("rejected", 400)] * 2
    assert re.search("424 ModelError, which stands for 400.*infinity.*arn:logs", errors[0]["message"])


@with_jobs(
    plain=wine("/stage/plain/invocations", batchSize=100, **GATEWAY),
    gzip=wine("/stage/gzip/invocations", batchSize=100, requestCompression="gzip", **GATEWAY),
)
def test_the_body_that_is_sent_is_the_one_that_is_signed(request, result):
    assert_scored(result.rows)
    counted = counts(result, request.node.callspec.id)
    assert (counted["bytes"] / counted["requests"] < 6000) == (request.node.callspec.id == "gzip")


LUCK = random.Random(1)
ODD = ["x" + "".join(LUCK.choices("aZ0-._~ :/?#[]@!$&'()*+,;=%\"\\äሴ🏥", k=LUCK.randint(0, 8))) for _ in range(100)]


@with_jobs(rest=of_texts("/stage/echo/{text}?z=1&q={text}", ODD, outputType="array<string>", **GATEWAY))
def test_any_text_in_a_path_or_a_query_is_signed(result):
    assert [row["score"] for row in result.rows] == [[text, "1", text] for text in ODD]


@with_jobs(
    model=of_texts(BEDROCK.format("a.small-v1:0/converse"), ["hi"], system="Be brief.", maxTokens=9),
    encoded=of_texts(BEDROCK.format("a.small-v1%3A0/converse"), ["hi"], system="Be brief.", maxTokens=9),
    arn=of_texts(BEDROCK.format(f"{ARN}/converse"), ["hi"], system="Be brief.", maxTokens=9),
    api_key=of_texts(
        BEDROCK.format(f"{ARN}/converse"), ["hi"], system="Be brief.", maxTokens=9, bearerToken="bedrock-key"
    ),
)
def test_bedrock_takes_a_model_as_it_is_pasted(request, result):
    model = ARN if request.node.callspec.id in ("arn", "api_key") else "a.small-v1:0"
    assert result.rows[0]["score"] == model + " [{'text': 'Be brief.'}] {'maxTokens': 9} hi"


@with_jobs(
    typed=of_texts(BEDROCK.format("busy:0/converse"), ["plain", "cut", "guard", "long"] * 5, outputType="n int", **KEEP)
)
def test_bedrocks_refusals_are_their_rows_and_its_quota_is_not(result):
    words = {"cut": "cut off", "guard": "filter", "long": "Input is too long"}
    for row in result.rows:
        if row["text"] == "plain":
            assert row["score"] == {"n": zlib.crc32(b"plain") % 2**20}
            assert (row["score_details"]["inputTokens"], row["score_details"]["outputTokens"]) == (7, 3)
        else:
            assert words[row["text"]] in row["score_error"]["message"]
    assert counts(result, "busy:0")["throttled"] >= 4


TITAN = {"sendAs.text": "inputText", "replyPath": "embedding", "outputType": "array<float>"}


@with_jobs(titan=of_texts(BEDROCK.format("titan-v2:0/invoke"), ["a", "bcd"], **TITAN))
def test_bedrock_takes_a_models_own_json(result):
    assert [row["score"] for row in result.rows] == [[1], [3]]


MISTAKES = {
    "clock": (wine(SAGEMAKER.format("ahead")), "clock is 20 minutes behind the server's"),
    "endpoint": (wine(SAGEMAKER.format("gone")), "Check the URL's path and the model's name"),
    "region": (wine(SAGEMAKER.format("wine"), awsRegion="us-east-1"), "awsRegion/awsService is us-east-1/sagemaker"),
    "key": (wine(SAGEMAKER.format("wine"), awsAccessKeyId="ASIAUNKNOWN"), "UnrecognizedClientException"),
    "no_keys": (Job("aws", SAGEMAKER.format("wine"), "select * from wine", ["vector"]), "AWS_ACCESS_KEY_ID is not set"),
}


@with_jobs(**{name: job for name, (job, _) in MISTAKES.items()})
def test_a_mistake_is_named_without_a_key_a_token_or_a_signature(request, result):
    assert MISTAKES[request.node.callspec.id][1] in result.error
    issued = (result.server.log.parent / "keys/issued").read_text().split()
    pieces = {secret[at : at + 12] for secret in [*issued, "ASIAUNKNOWN"] for at in range(max(len(secret) - 11, 1))}
    assert [piece for piece in pieces if piece in result.error] == []
    assert not re.search("[0-9a-f]{16}", result.error)
