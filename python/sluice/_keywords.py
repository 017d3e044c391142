"""The options as keywords, so that an editor completes them. GeneratedOptionsSuite writes their two lists."""

# ruff: noqa: E501
# fmt: off
from __future__ import annotations

from collections.abc import Sequence
from typing import Literal


class Keywords:
    def __init__(
        self,
        url: str | Sequence[str],
        *,
        protocol: Literal["raw", "kserve-v2", "tensorflow", "mlflow", "openai-embeddings", "json", "csv", "rest", "openai-chat", "openai-responses", "anthropic", "bedrock-converse", "rerank", "decisions"] | object = None,
        outputType: object = None,
        outputIndex: object = None,
        onError: Literal["fail", "keep"] | object = None,
        bearerToken: object = None,
        model: object = None,
        prompt: object = None,
        cache: object = None,
        jobRequestsPerSecond: object = None,
        progress: object = None,
        outputWidth: object = None,
        width: object = None,
        retryWhen: object = None,
        errorWhen: object = None,
        replyType: Literal["float32", "float64", "int32", "int64", "bool"] | object = None,
        outputName: object = None,
        params: object = None,
        rowFormat: Literal["array", "record", "split", "columns"] | object = None,
        missingValue: object = None,
        binary: object = None,
        inputTensors: object = None,
        matchOn: object = None,
        method: Literal["POST", "PUT", "PATCH", "GET", "DELETE", "HEAD"] | object = None,
        singleRow: object = None,
        envelope: object = None,
        replyPath: object = None,
        replyFormat: Literal["json", "text", "binary", "status"] | object = None,
        nullOn: object = None,
        nextPage: object = None,
        csvHeader: object = None,
        body: Literal["json", "form", "multipart", "raw"] | object = None,
        contentType: object = None,
        pageParam: object = None,
        maxPages: object = None,
        poll: object = None,
        system: object = None,
        labels: object = None,
        maxTokens: object = None,
        promptCache: Literal["auto", "off"] | object = None,
        serviceTier: object = None,
        confidence: object = None,
        sendAs: object = None,
        details: object = None,
        replyHeaders: object = None,
        route: Literal["auto", "mapPartitions"] | object = None,
        cacheVersion: object = None,
        cacheScope: object = None,
        cacheBy: object = None,
        cacheMaxAge: object = None,
        cacheMode: Literal["use", "refresh", "only", "adopt"] | object = None,
        dedupe: object = None,
        batchApi: object = None,
        batchSize: object = None,
        maxBatchBytes: object = None,
        maxReplyBytes: object = None,
        requestCompression: Literal["none", "gzip"] | object = None,
        concurrency: object = None,
        prefetch: object = None,
        maxRequestsPerSecond: object = None,
        maxRowsPerSecond: object = None,
        maxTokensPerMinute: object = None,
        jobConcurrency: object = None,
        jobTokensPerMinute: object = None,
        budgetRequests: object = None,
        budgetTokens: object = None,
        budgetCost: object = None,
        maxMemory: object = None,
        ordered: object = None,
        price: object = None,
        maxErrorRatio: object = None,
        required: object = None,
        onNull: Literal["send", "skip"] | object = None,
        requestTimeout: object = None,
        retryDeadline: object = None,
        maxAttempts: object = None,
        repeatable: object = None,
        startupTimeout: object = None,
        serverMessages: object = None,
        deployment: object = None,
        fallback: object = None,
        minConfidence: object = None,
        maxConnectionAge: object = None,
        resolveInterval: object = None,
        zones: object = None,
        zone: object = None,
        zoneRanges: object = None,
        zonePolicy: Literal["prefer", "only"] | object = None,
        caFile: object = None,
        certFile: object = None,
        keyFile: object = None,
        keyPassword: object = None,
        header: object = None,
        basicUser: object = None,
        basicPassword: object = None,
        oauthTokenUrl: object = None,
        oauthClientId: object = None,
        oauthClientSecret: object = None,
        oauthScope: object = None,
        oauthParam: object = None,
        googleKeyFile: object = None,
        allowHosts: object = None,
        proxy: object = None,
        noProxy: object = None,
        proxyUser: object = None,
        proxyPassword: object = None,
        awsService: object = None,
        awsRegion: object = None,
        awsAccessKeyId: object = None,
        awsSecretAccessKey: object = None,
        awsSessionToken: object = None,
        **options: object,
    ) -> None:
        """A model behind HTTP, and how to call it. Options are checked when the scorer is first used.

        A list stands for its items between commas, and a dict for a family or for `params`. A Spark type and a
        `timedelta` stand for themselves.

        Args:
            url: The model's URL, or a list of them for several instances of one model.
            protocol: The wire format. Without it, the one that the URL shows, else `raw`.
            outputType: DataFrames: the score's type, as Spark DDL. A struct takes several named outputs. Embeddings are
                `array<float>`, and a chat model's answer is `string`. Default: `double`.
            outputIndex: Which of a row's several values is the score, from 0.
            onError: `keep` gives a bad row a null score and fills the column `<outputCol>_error`; `fail` fails the
                task. Default: `fail`.
            bearerToken: The token for `Authorization: Bearer`, `env:NAME` or `file:PATH`.
            model: The model's name. For `openai-embeddings`, `openai-chat`, `openai-responses`, `anthropic`, `rerank`,
                `decisions`.
            prompt: The message for each row, with `{column}` for a feature and `{{` or `}}` for a brace. Without it,
                the one text feature is the message. For `openai-chat`, `openai-responses`, `anthropic`,
                `bedrock-converse`, `decisions`.
            cache: A folder on any Hadoop file system that keeps the answers, so that no input is paid for twice.
            jobRequestsPerSecond: Requests a second to one service from the whole application.
            progress: `true` prints rows, rate, errors, tokens and the time left while a job runs. On a terminal, the
                ready job does so by default. Default: `false`.
            outputWidth: How many values the reply must hold for each row. To read several, `raw` needs this or
                `replyType`.
            width: The length of every feature vector. Without it, the length that most rows of the first batch have.
            retryWhen: `PATH=VALUE`, or several between commas. A 2xx reply that has any of these values is asked for
                again, until `retryDeadline`.
            errorWhen: The same form. A 2xx reply that has any of these values is its row's error.
            replyType: The type of the reply's values. For `raw`. Default: `float32`.
            outputName: Which of the model's named outputs is the score. For `kserve-v2`, `tensorflow`, `mlflow`,
                `json`, `csv`, `rest`.
            params: Constants for every request, as a JSON object: MLflow's `params`, the `parameters` of `kserve-v2`,
                else more members at the top level. An object that the request has too is merged with it. For
                `kserve-v2`, `tensorflow`, `mlflow`, `openai-embeddings`, `json`, `rest`, `openai-chat`,
                `openai-responses`, `anthropic`, `bedrock-converse`, `rerank`, `decisions`.
            rowFormat: How rows are laid out: `array` is `[[1,2]]`, `record` is `[{"a":1,"b":2}]`, `split` is
                `{"columns":["a","b"],"data":[[1,2]]}` and `columns` is `{"a":[1],"b":[2]}`. Without it, the features'
                types decide. For `kserve-v2`, `tensorflow`, `mlflow`, `json`.
            missingValue: What a null or NaN number is written as in JSON or CSV, such as `null`, `NaN` or `-999`.
                Without it, what the server is known to take. For `kserve-v2`, `tensorflow`, `mlflow`, `json`, `csv`,
                `rest`.
            binary: Whether to use binary tensors, or base64 for embeddings. Without it, wherever they work and cost
                less. For `kserve-v2`, `openai-embeddings`.
            inputTensors: The model's inputs, such as `x FP32 [-1,4], id INT64`. A datatype or shape that is left out
                comes from the metadata, else from the feature. For `kserve-v2`.
            matchOn: The key in each result that says which row it is for: `index`, or the name under which a feature is
                sent. Where the two names differ, write `KEY=FEATURE`; with one feature, the key is enough. For
                `tensorflow`, `mlflow`, `json`, `csv`, `rest`.
            method: The HTTP method. Without it `POST`, or `GET` for a request that has no body. For `json`, `csv`,
                `rest`.
            singleRow: `true` sends one row in each request, with no list around it, and expects one result. For `json`,
                `csv`. Default: `false`.
            envelope: The keys around the rows. `data.rows` sends `{"data":{"rows":ROWS}}`. For `json`, `rest`.
            replyPath: The keys and list positions that lead to the scores, such as `result.scores`. `*` is each item of
                a list. For `json`, `rest`.
            replyFormat: With `text` or `binary`, the whole body of a one-row reply is the score, by default a `string`
                or a `binary`. With `status`, its status is, as by default for a `DELETE` or a `HEAD`. For `json`,
                `rest`. Default: `json`.
            nullOn: Statuses that mean "no value" for a one-row request, such as `404,410`: a null score and no error.
                For `json`, `rest`.
            nextPage: With `rest`, where a reply names its list's next page: `header:Link`, or the path of a URL or a
                cursor. `none` takes only the first page. Without it, a reply that shows more pages is its row's error.
                For `json`, `rest`.
            csvHeader: Whether each request begins with a line of the features' names. It is required. For `csv`.
            body: How the features that no placeholder uses are sent. With `raw`, the one that is left is the body. For
                `rest`. Default: `json`.
            contentType: The body's `Content-Type`, or with `multipart` that of its files. Without it, the usual one for
                `body`. For `rest`.
            pageParam: The member of the query or the body that takes the cursor from `nextPage`, such as
                `variables.after`. Alone, it counts pages from 1, or items if it has a name such as `offset`, until a
                page is empty. For `rest`.
            maxPages: A list with more pages is its row's error. For `rest`. Default: `1000`.
            poll: Where a reply names the job to poll: `header:NAME`, or a path such as `urls.get`. Without it, a 202's
                `Location`. For `rest`.
            system: The instruction before each conversation. Like `prompt`, it may hold `{column}`. For `openai-chat`,
                `openai-responses`, `anthropic`, `bedrock-converse`, `decisions`.
            labels: The answer is one of these, or with `outputType=array<string>` any number of them. For
                `openai-chat`, `openai-responses`, `anthropic`, `bedrock-converse`, `decisions`.
            maxTokens: The cap on one answer. Without it none is sent, or 4096 with `anthropic`, which needs one. For
                `openai-chat`, `openai-responses`, `anthropic`, `bedrock-converse`, `decisions`.
            promptCache: `auto` asks the provider to cache the start that the rows' prompts share, where that saves
                money. For `openai-chat`, `openai-responses`, `anthropic`, `bedrock-converse`, `decisions`. Default:
                `auto`.
            serviceTier: The provider's tier, such as `flex`, which is slower and costs half. With `flex`,
                `requestTimeout` is `30m` and `retryDeadline` is `2h`, unless you set them. For `openai-chat`,
                `openai-responses`, `anthropic`, `bedrock-converse`, `decisions`.
            confidence: With `labels` or `outputType=boolean`, `details.confidence` is the probability of the answer
                among those allowed. It turns `details` on. For `openai-chat`, `openai-responses`, `decisions`. Default:
                `false`.
            sendAs: The name under which the model gets a feature column: `sendAs.monthly_charges=MonthlyCharges`. A
                dict.
            details: `true` adds the column `<outputCol>_details`, with each row's status, attempts, latency and tokens.
                Default: `false`.
            replyHeaders: The reply's headers to keep in `details.headers`, under their names in lower case. It turns
                `details` on.
            route: `mapPartitions` uses only Spark's public API, and is slower. `auto` does so where Sluice's plan node
                cannot run. Default: `auto`.
            cacheVersion: Any text. When it changes, earlier answers are no longer used, as is needed for a new model at
                the same URL.
            cacheScope: A name for the service and the account. It stands for the hosts and the credentials in the
                cache's key, so the answers outlast a change of those.
            cacheBy: Feature columns that tell inputs apart and are not sent, such as the number of a sample.
            cacheMaxAge: An older answer is not used, and is removed when its file is next rewritten. Without it,
                answers never expire.
            cacheMode: `refresh` asks again and replaces the answers. `only` sends nothing, and a row without an answer
                gets a null. `adopt` is `use`, and also gives this account the answers that Sluice 0.1 stored without
                one. Default: `use`.
            dedupe: `true` sends equal inputs once in a query, with no folder. A cache always does so.
            batchApi: `true` sends the rows through the provider's batch API, which costs half and may take a day. It
                needs `cache` and `model`, and turns `progress` on. Default: `false`.
            batchSize: Rows in a request; the byte caps still apply. `auto` starts small, and grows while each row gets
                cheaper. Default: `auto`.
            maxBatchBytes: The largest request body. The default suits nginx, which refuses more than 1 MiB. Where a
                request is one row anyway, it may take 256 MiB. Default: `1000000`.
            maxReplyBytes: The largest reply body. A larger one is refused unread. Default: `64m`.
            requestCompression: `gzip` compresses each request's body, for a slow or costly link to a server that can
                read it. `maxBatchBytes` counts the bytes before compression. Default: `none`.
            concurrency: Requests in flight to one service from one executor, all its tasks together. `auto` grows while
                that buys throughput, and backs off when the service is overloaded. While a service refuses requests,
                fewer are sent than a value that you set. Default: `auto`.
            prefetch: Batches that one partition may have submitted and not yet consumed. `auto` follows the concurrency
                in force, within `maxMemory`. Default: `auto`.
            maxRequestsPerSecond: Requests a second to one service from one executor, retries included.
            maxRowsPerSecond: Rows a second to one service from one executor, retries included. No request holds more
                than a second's rows.
            maxTokensPerMinute: Tokens a minute, input and output, to one service from one executor. Without it, what
                the server's headers say.
            jobConcurrency: Requests in flight to one service from the whole application.
            jobTokensPerMinute: Tokens a minute, input and output, to one service from the whole application.
            budgetRequests: The most requests that this scorer sends in the whole application, retries included. Then
                the job fails.
            budgetTokens: The same for tokens, input and output. A request is sent only if the most that it can cost
                still fits.
            budgetCost: The same for money, by the options `price.*`.
            maxMemory: What an executor may hold for Sluice: requests, replies and waiting rows. Each task may have one
                batch beyond it. Default: `128m`.
            ordered: `false` lets `score` and `tryScore` hand batches back as they finish. A DataFrame always keeps its
                order. Default: `true`.
            price: A dict. `input`: Money for a million input tokens at the standard tier, in any one currency.
                `cachedInput`: The same for those that are read from the provider's prompt cache. Without it,
                `price.input`. `cacheWrite`: The same for those that are written to it. Without it, `price.input`.
                `output`: The same for output tokens, reasoning included. Without it, `price.input`. `request`: Money
                for each request that is answered with a 2xx status, with any protocol. Default: `0`. `discount`: The
                share of its price that an answer saves if the flex tier or a batch API has served it. Default: `0.5`.
            maxErrorRatio: The share of a task's rows that may be kept as bad, judged from its 1000th row on. Default:
                `0.1`.
            required: Feature columns in which a null makes a bad row, rather than a missing value.
            onNull: `skip` gives a row with a null feature a null score, with no request and no error; `send` takes the
                null for a missing value. With `rerank` and chat, the default is `skip`. By default `rest` skips a row
                only for a null in a placeholder, or in every feature. Default: `send`.
            requestTimeout: The time for one attempt, from connecting to the reply's last byte. It starts anew when a
                slow request that was sent earlier is answered. With chat, the default is `10m`. Default: `60s`.
            retryDeadline: How long a request is retried while its endpoint serves no other. With chat, the default is
                `20m`. Default: `5m`.
            maxAttempts: The most times that one task sends a row, alone or in a batch. Without it, only `retryDeadline`
                limits them.
            repeatable: `false` never sends a request again that the server may have acted on, and gives its row an
                error of the kind `unknown`. A task that Spark runs again then sends nothing. Default: `true`.
            startupTimeout: How long to keep trying a service that has never answered, or has refused all that it was
                sent. Default: `20s`.
            serverMessages: `false` leaves the server's own text, which may quote feature values, out of errors.
                Default: `true`.
            deployment: One more deployment that shares the load. Each of its own options is written
                `deployment.NAME.KEY`, such as `deployment.west.url`, `deployment.west.model` or
                `deployment.west.bearerToken`. A dict.
            fallback: A second scorer, for the rows that the first could not answer. It differs from the first in the
                options that are written this way, such as `fallback.model` or `fallback.url`. A dict.
            minConfidence: With `labels` or a boolean, a less certain answer goes to the fallback. Without one, it is
                the row's error.
            maxConnectionAge: A connection is replaced at about this age, so that new instances behind one address get
                traffic. Default: `60s`.
            resolveInterval: How often a host name's addresses are looked up again. Default: `30s`.
            zones: The zone of each URL, in the URLs' order: `east,east,west`.
            zone: The executor's own zone, or `env:NAME` to read it from the executor's environment.
            zoneRanges: Finds the executor's zone from its addresses where `zone` gives none:
                `10.1.0.0/16=east,10.2.0.0/16=west`.
            zonePolicy: `prefer` calls other zones while the executor's own is failing; `only` never does. Default:
                `prefer`.
            caFile: The certificates to trust, in place of the JVM's trust store. A path on the executors, like all
                files here.
            certFile: The client's certificate and its chain, as PEM.
            keyFile: The client's private key, as PEM. Without it, the key is read from `certFile`.
            keyPassword: The password of an encrypted key, `env:NAME` or `file:PATH`.
            header: A header for every request: its value, `env:NAME` or `file:PATH`. A value may hold `{env:NAME}` and
                `{file:PATH}`, and with `rest` also `{column}`. A dict.
            basicUser: The user name for basic authentication, `env:NAME` or `file:PATH`.
            basicPassword: Its password, `env:NAME` or `file:PATH`. Without it, an empty one.
            oauthTokenUrl: Where to get bearer tokens with OAuth 2 client credentials.
            oauthClientId: The OAuth client's id, `env:NAME` or `file:PATH`.
            oauthClientSecret: The OAuth client's secret, `env:NAME` or `file:PATH`.
            oauthScope: The scopes to ask for, with spaces between them. With `googleKeyFile`, the default is all of
                Google Cloud.
            oauthParam: Another member of the token request, such as `oauthParam.audience`: its value, `env:NAME` or
                `file:PATH`. A dict.
            googleKeyFile: A Google service account's key, as JSON, with which to get bearer tokens.
            allowHosts: With `rest`, the hosts that a row's URL or a reply's link may name: `cdn.example`,
                `*.cdn.example`, or `*` for every public address. Only a host that is named without a `*` may have a
                private address.
            proxy: An HTTP proxy: `http://proxy:3128`. Without it, the JVM's `https.proxyHost` or `http.proxyHost`.
            noProxy: Hosts to reach directly: `models,.corp.example,10.0.0.0/8`, or `*`. Without it, the JVM's
                `http.nonProxyHosts`.
            proxyUser: The user name for the proxy's basic authentication, `env:NAME` or `file:PATH`.
            proxyPassword: The password for the proxy, `env:NAME` or `file:PATH`.
            awsService: Signs each request with SigV4 for this service, such as `execute-api`. A SageMaker or Bedrock
                URL does so by itself. With `bearerToken`, or with `none`, nothing is signed.
            awsRegion: The region to sign for. Without it, the one in the URL's host name.
            awsAccessKeyId: The access key's id, `env:NAME` or `file:PATH`. Without it, the keys that the cluster's AWS
                SDK finds, else `AWS_ACCESS_KEY_ID` and its companions.
            awsSecretAccessKey: The secret access key, `env:NAME` or `file:PATH`.
            awsSessionToken: The session token of temporary keys, `env:NAME` or `file:PATH`.
            options: The same in another letter case, or a family's members by their whole names.
        """
        given = {name: value for name, value in locals().items() if name not in ("self", "url", "options")}
        self._configure(url, given | options)

    def _configure(self, url: str | Sequence[str], options: dict[str, object]) -> None:
        raise NotImplementedError
