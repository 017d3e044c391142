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
            protocol: The format of the requests and replies. Without it, Sluice chooses by the URL: a path that ends in
                `/chat/completions` means `openai-chat`, for example. If the URL matches no protocol, Sluice uses `raw`.
            outputType: The type of a DataFrame's score column, as Spark DDL. To read several named outputs, give a
                struct, such as `label string, p double`. For embeddings the default is `array<float>`, and for a chat
                model it is `string`. Default: `double`.
            outputIndex: If the service returns several values for each row, this is the position of the score among
                them. Positions start at 0, so `1` takes 0.8 from `[0.2, 0.8]`.
            onError: `keep` gives a bad row a null score, and puts its error in the column `<outputCol>_error`. With
                `fail`, the first bad row fails the task. Default: `fail`.
            bearerToken: The token that Sluice sends in the header `Authorization: Bearer`. Give the value itself,
                `env:NAME` to read an environment variable, or `file:PATH` to read a file.
            model: The model's name. For `openai-embeddings`, `openai-chat`, `openai-responses`, `anthropic`, `rerank`,
                `decisions`.
            prompt: The message that Sluice sends for each row, such as `Summarize: {body}`. Sluice replaces `{column}`
                with the value of that feature. Write `{{` or `}}` for a literal brace. Without a prompt, the row's one
                text feature is the message. For `openai-chat`, `openai-responses`, `anthropic`, `bedrock-converse`,
                `decisions`.
            cache: A folder in which Sluice keeps the answers, so that you do not pay for an input twice. It may be on
                any Hadoop file system, such as `s3a://bucket/answers`.
            jobRequestsPerSecond: The most requests a second that the whole application sends to one service.
            progress: `true` prints the number of rows, the rate, the errors, the tokens and the time left while a job
                runs. The ready job turns this on by default when it runs on a terminal. Default: `false`.
            outputWidth: The number of values that the reply must hold for each row. To read several values for each row
                with `raw`, you must set this option or `replyType`.
            width: The length that every feature vector must have. Without it, Sluice takes the most common length in
                the first batch.
            retryWhen: Conditions that make Sluice ask again after a 2xx reply, until `retryDeadline` has passed. Write
                each as `PATH=VALUE`, with commas between them, such as `status=PENDING,job.done=false`. A reply need
                only meet one.
            errorWhen: Conditions that turn a 2xx reply into an error for its row, such as `found=false`. Write them as
                for `retryWhen`. A reply need only meet one.
            replyType: The type of the reply's values. For `raw`. Default: `float32`.
            outputName: If the model has several named outputs, this is the name of the one that becomes the score. For
                `kserve-v2`, `tensorflow`, `mlflow`, `json`, `csv`, `rest`.
            params: A JSON object of constants that Sluice adds to every request, such as `{"temperature":0}`. They go
                under `params` with `mlflow`, under `parameters` with `kserve-v2`, and otherwise at the top level of the
                body. If the request already has an object of the same name as one of yours, Sluice merges the two. For
                `kserve-v2`, `tensorflow`, `mlflow`, `openai-embeddings`, `json`, `rest`, `openai-chat`,
                `openai-responses`, `anthropic`, `bedrock-converse`, `rerank`, `decisions`.
            rowFormat: The layout of the rows in a request. For a row with the features a=1 and b=2, `array` sends
                `[[1,2]]`, `record` sends `[{"a":1,"b":2}]`, `split` sends `{"columns":["a","b"],"data":[[1,2]]}` and
                `columns` sends `{"a":[1],"b":[2]}`. Without it, Sluice chooses by the features' types. For `kserve-v2`,
                `tensorflow`, `mlflow`, `json`.
            missingValue: What Sluice writes in JSON or CSV for a number that is null or NaN, such as `null`, `NaN` or
                `-999`. Without it, Sluice writes what that kind of server is known to accept. For `kserve-v2`,
                `tensorflow`, `mlflow`, `json`, `csv`, `rest`.
            binary: `true` uses binary tensors with `kserve-v2`, and asks for embeddings in base64. `false` uses plain
                JSON. Without it, Sluice uses the binary form wherever that works and costs less. For `kserve-v2`,
                `openai-embeddings`.
            inputTensors: The name, datatype and shape of each input tensor of the model, such as `x FP32 [-1,4], id
                INT64`. If you leave out a datatype or a shape, Sluice takes it from the model's metadata, or failing
                that from the feature. For `kserve-v2`.
            matchOn: The key by which Sluice matches each result to its row, for a service that may reorder the results.
                Give `index` if the results are numbered, or the name under which a feature is sent if they repeat its
                value. If the results use another name for that feature, write `KEY=FEATURE`, such as `id=user_id`. If
                you send only one feature, `KEY` alone is enough. For `tensorflow`, `mlflow`, `json`, `csv`, `rest`.
            method: The HTTP method. Without it, Sluice uses `POST`, or `GET` for a request that has no body. For
                `json`, `csv`, `rest`.
            singleRow: `true` sends one row in each request, with no list around it, and expects one result. For `json`,
                `csv`. Default: `false`.
            envelope: The keys under which Sluice nests the rows in a request, with dots between them. For example,
                `data.rows` sends `{"data":{"rows":ROWS}}`. For `json`, `rest`.
            replyPath: The path to the scores in a reply: keys and list positions with dots between them, such as
                `result.scores`. A `*` stands for each item of a list, as in `results.*.score`. For `json`, `rest`.
            replyFormat: How Sluice reads the reply to a request of one row. With `text` or `binary`, the whole body is
                the score, and `outputType` is `string` or `binary` by default. With `status`, the HTTP status is the
                score. `status` is the default for a `DELETE` or a `HEAD`, unless you set `outputType`, `outputName` or
                `replyPath`. For `json`, `rest`. Default: `json`.
            nullOn: The HTTP statuses that mean "no value", such as `404,410`. A row whose reply has one of them gets a
                null score and no error. Each request must hold one row. For `json`, `rest`.
            nextPage: Where `rest` finds the next page of a list: `header:Link`, or the path of a URL or a cursor in the
                reply, such as `meta.next_cursor`. `none` takes only the first page, and is the only value that `json`
                accepts. Without this option or `pageParam`, a row gets an error if its reply shows that there are more
                pages. For `json`, `rest`.
            csvHeader: `true` starts each request with a line of the features' names, and `false` sends only the rows.
                You must set one or the other. For `csv`.
            body: The format of the request's body, which holds the features that fill no placeholder: `json`, `form`,
                `multipart` or `raw`. With `raw`, there must be exactly one such feature, and its value is the whole
                body. For `rest`. Default: `json`.
            contentType: The `Content-Type` of the request's body, such as `image/png`. With `body=multipart`, it is the
                type of the files in the body. Without it, Sluice uses the usual type for the format that `body` names.
                For `rest`.
            pageParam: The query parameter or the member of the body in which Sluice sends the cursor that `nextPage`
                finds, such as `cursor` or `variables.after`. Without `nextPage`, Sluice sends page numbers in it, from
                1 up to the last page. If it has a name such as `offset`, Sluice counts items instead of pages. For
                `rest`.
            maxPages: The most pages that Sluice reads for one row. If the list has more, the row gets an error. For
                `rest`. Default: `1000`.
            poll: For a service that replies with a job to poll, this says where the job's URL is: `header:NAME`, or a
                path in the reply such as `urls.get`. Without it, Sluice polls the `Location` of a 202 reply. For
                `rest`.
            system: The system prompt, which is the instruction that the model gets before each row's messages. Like
                `prompt`, it may hold `{column}`. For `openai-chat`, `openai-responses`, `anthropic`,
                `bedrock-converse`, `decisions`.
            labels: The answers that the model may give, such as `positive,negative`. The model chooses one of them, or
                any number of them with `outputType=array<string>`. For `openai-chat`, `openai-responses`, `anthropic`,
                `bedrock-converse`, `decisions`.
            maxTokens: The most tokens that the model may write for one answer. Without it, Sluice sends no cap, except
                that it sends 4096 with `anthropic`, which requires one. For `openai-chat`, `openai-responses`,
                `anthropic`, `bedrock-converse`, `decisions`.
            promptCache: If the rows' prompts start with the same text, `auto` asks the provider to keep that text in
                its prompt cache, where that saves money. `off` never asks. For `openai-chat`, `openai-responses`,
                `anthropic`, `bedrock-converse`, `decisions`. Default: `auto`.
            serviceTier: The tier of service to ask the provider for, such as `flex`, which is slower and costs half as
                much. With `flex`, the default of `requestTimeout` is `30m` and that of `retryDeadline` is `2h`. For
                `openai-chat`, `openai-responses`, `anthropic`, `bedrock-converse`, `decisions`.
            confidence: `true` fills `details.confidence` with the probability that the model gave to its answer, among
                the answers that are allowed. It needs `labels` or `outputType=boolean`, and it turns `details` on. For
                `openai-chat`, `openai-responses`, `decisions`. Default: `false`.
            sendAs: Sends the feature column NAME under another name. For example,
                `sendAs.monthly_charges=MonthlyCharges` sends the column `monthly_charges` as `MonthlyCharges`. A dict.
            details: `true` adds the column `<outputCol>_details`, with each row's status, attempts, latency and tokens.
                Default: `false`.
            replyHeaders: The names of the reply's headers that Sluice keeps in `details.headers`, such as
                `X-Request-Id`. Their names are in lower case there. This option turns `details` on.
            route: How Sluice runs within a Spark query. `auto` uses Sluice's own node in the query plan, and changes to
                `mapPartitions` where that node cannot run. `mapPartitions` uses only Spark's public API, and is slower.
                Default: `auto`.
            cacheVersion: Any text, such as `v2`. When you change it, Sluice no longer uses the earlier answers. Change
                it when a new model is served at the same URL.
            cacheScope: A name that you choose for the service and your account with it, such as `llm-production`. The
                cache stores the answers under this name in place of the hosts and the credentials, so you can change
                those and keep the answers.
            cacheBy: Feature columns that Sluice does not send, but uses to tell inputs apart. For example, name a
                column that numbers your samples to get several answers to one prompt.
            cacheMaxAge: How long Sluice uses a stored answer, such as `90d`. It asks again for an older one, and
                removes that from the folder when a scorer with this option next merges its file. Without it, answers
                never expire.
            cacheMode: `use` takes the stored answers, and sends the inputs that have none. `refresh` sends every input
                again, and replaces its answer. `only` sends nothing, and gives a null to a row that has no stored
                answer. `adopt` works like `use`, and also takes over the answers that Sluice 0.1 stored with no record
                of their account. Default: `use`.
            dedupe: `true` sends an input only once in a query, however many rows have it, and needs no folder. A scorer
                with a `cache` always does this.
            batchApi: `true` sends the rows through the provider's batch API, which costs half and may take a day. It
                needs `cache` and `model`, and turns `progress` on. Default: `false`.
            batchSize: The number of rows in a request. A request holds fewer if they would exceed a cap on its bytes,
                such as `maxBatchBytes`. `auto` starts with small batches, and makes them larger for as long as that
                makes each row cheaper. Default: `auto`.
            maxBatchBytes: The largest request body that Sluice sends. The default suits nginx, which refuses more than
                1 MiB. If the scorer only ever sends one row in a request, as with a chat model, that row may take 256
                MiB even if this option is lower. Default: `1000000`.
            maxReplyBytes: The largest reply body that Sluice accepts. It stops reading a larger one, and treats it as
                an error. Default: `64m`.
            requestCompression: `gzip` compresses each request's body. Use it on a slow or costly link, if the server
                can read gzip. `maxBatchBytes` counts the bytes before compression. Default: `none`.
            concurrency: The most requests that one executor has in flight to one service, for all its tasks together.
                `auto` raises the number for as long as that raises the throughput, and lowers it when the service is
                overloaded. Even if you set a number, Sluice sends fewer while the service refuses requests. Default:
                `auto`.
            prefetch: How far Sluice reads ahead in one partition: the most batches that it has taken in and whose
                scores Spark has not yet read. `auto` follows the current concurrency, as far as `maxMemory` allows.
                Default: `auto`.
            maxRequestsPerSecond: The most requests a second that one executor sends to one service, retries included.
            maxRowsPerSecond: The most rows a second that one executor sends to one service, retries included. No single
                request holds more rows than are allowed in a second.
            maxTokensPerMinute: The most tokens a minute that one executor uses at one service, counting both input and
                output. Without it, Sluice keeps to the quota that the server's headers state.
            jobConcurrency: The most requests that the whole application has in flight to one service.
            jobTokensPerMinute: The most tokens a minute that the whole application uses at one service, counting both
                input and output.
            budgetRequests: The most requests that this scorer may send in the whole application, retries included. The
                job fails if it needs more.
            budgetTokens: The most tokens that this scorer may use in the whole application, counting both input and
                output. Sluice sends a request only if the most that it could use still fits in the budget. The job
                fails when the budget is spent.
            budgetCost: The most money that this scorer may spend in the whole application, at the prices that you give
                in `price.*`. It works like `budgetTokens`.
            maxMemory: The most memory that Sluice uses on one executor for requests, replies and waiting rows. Each
                task may exceed it by one batch. Default: `128m`.
            ordered: `false` lets Scala's `score` and `tryScore` on an iterator return batches as they finish, rather
                than in the order of the input. It has no effect on a DataFrame. Default: `true`.
            price: A dict. `input`: The price of a million input tokens at the standard tier. You may use any currency,
                as long as all prices are in the same one. `cachedInput`: The price of a million input tokens that the
                provider reads from its prompt cache. Without it, `price.input` applies. `cacheWrite`: The price of a
                million input tokens that the provider writes to its prompt cache. Without it, `price.input` applies.
                `output`: The price of a million output tokens, which include the model's reasoning. Without it,
                `price.input` applies. `request`: The price of each request that gets a 2xx reply. It works with every
                protocol. Default: `0`. `discount`: The share of the price that you save when the flex tier or a batch
                API serves an answer. For example, `0.25` means a quarter off. Default: `0.5`.
            maxErrorRatio: With `onError=keep`, the task still fails if more than this share of its rows so far are bad.
                Sluice checks this from the task's 1,000th row on. Default: `0.1`.
            required: Feature columns that must not be null. A row with a null in one of them is a bad row, so Sluice
                does not send that null as a missing value.
            onNull: What Sluice does with a row that has a null feature. `send` sends the null as a missing value.
                `skip` does not send the row, and gives it a null score and no error. With `rerank` and the chat
                protocols, the default is `skip`. By default, `rest` skips a row only if the null would fill a
                placeholder, or if every feature is null. Default: `send`.
            requestTimeout: How long one attempt may take, from connecting to the last byte of the reply. It gets more
                time while it may be waiting in the service's queue, behind requests that took over a quarter of this.
                With the chat protocols, the default is `10m`. Default: `60s`.
            retryDeadline: How long Sluice keeps retrying a request while no other request to that server succeeds. With
                the chat protocols, the default is `20m`. Default: `5m`.
            maxAttempts: The most times that one task sends a row, whether alone or in a batch. Without it, Sluice
                decides by the kind of failure when to stop, within `retryDeadline`.
            repeatable: Set this to `false` if a request must not take effect twice. Sluice then never repeats a request
                that the server may have acted on, and gives its row an error of the kind `unknown`. If Spark runs a
                task again, that task sends nothing. Default: `true`.
            startupTimeout: How long Sluice keeps trying a service that has never replied, or that has refused every
                request so far. Default: `20s`.
            serverMessages: `false` keeps the server's own text out of error messages, since that text may quote the
                values of features. Default: `true`.
            deployment: Adds a deployment, which is one more copy of the model that shares the load. Choose a NAME for
                it, and write each of its own options as `deployment.NAME.KEY`, such as `deployment.west.url`,
                `deployment.west.model` or `deployment.west.bearerToken`. A dict.
            fallback: Adds a second scorer for the rows that the first could not answer. Write each option in which it
                differs from the first with `fallback.` in front, such as `fallback.model` or `fallback.url`. A dict.
            minConfidence: The lowest confidence that Sluice accepts for an answer, such as `0.9`. A row whose answer is
                less certain goes to the fallback, or gets an error if there is no fallback. It needs `labels` or
                `outputType=boolean`.
            maxConnectionAge: Sluice replaces a connection at about this age, so that new servers behind one address get
                requests too. Default: `60s`.
            resolveInterval: How often Sluice looks up the addresses of a host name again. Default: `30s`.
            zones: The zone of each URL, in the same order as the URLs. For three URLs, it could be `east,east,west`.
            zone: The zone that the executor is in. Give its name, or `env:NAME` to read it from an environment variable
                on the executor.
            zoneRanges: Ranges of IP addresses and their zones, such as `10.1.0.0/16=east,10.2.0.0/16=west`. If `zone`
                gives an executor no zone, the executor looks for its own addresses in these ranges.
            zonePolicy: With `prefer`, an executor sends requests to other zones while its own zone is failing. With
                `only`, it never does. Default: `prefer`.
            caFile: A file of the certificates that Sluice trusts in place of the JVM's trust store. Like every file in
                this table, it must be at that path on the executors.
            certFile: A PEM file with the client's certificate and its chain.
            keyFile: A PEM file with the client's private key. Without it, Sluice reads the key from `certFile`.
            keyPassword: The password of the client's private key, if that is encrypted. Give the value itself,
                `env:NAME` or `file:PATH`.
            header: Adds the header NAME to every request, as in `header.X-Team=risk`. Give the value itself, `env:NAME`
                or `file:PATH`. To fill in only a part of the value, write `{env:NAME}` or `{file:PATH}` within it. With
                `rest`, `{column}` fills in a feature. A dict.
            basicUser: The user name for basic authentication. Give the value itself, `env:NAME` or `file:PATH`.
            basicPassword: The password for basic authentication. Give the value itself, `env:NAME` or `file:PATH`.
                Without it, the password is empty.
            oauthTokenUrl: The URL at which Sluice gets bearer tokens with OAuth 2 client credentials. It needs
                `oauthClientId` and `oauthClientSecret`.
            oauthClientId: The OAuth client's id. Give the value itself, `env:NAME` or `file:PATH`.
            oauthClientSecret: The OAuth client's secret. Give the value itself, `env:NAME` or `file:PATH`.
            oauthScope: The OAuth scopes that Sluice asks for, with spaces between them. With `googleKeyFile`, the
                default is all of Google Cloud.
            oauthParam: Adds the parameter NAME to the request for an OAuth token, as in `oauthParam.audience`. Give the
                value itself, `env:NAME` or `file:PATH`. A dict.
            googleKeyFile: The JSON key file of a Google service account. Sluice uses it to get bearer tokens.
            allowHosts: The hosts that `rest` may send requests to when a URL comes from a row or from a link in a
                reply. Write `cdn.example` for one host, `*.cdn.example` for its subdomains, or `*` for every public
                address. A host may have a private address only if you name it without a `*`.
            proxy: The HTTP proxy that requests go through, such as `http://proxy:3128`. Without it, Sluice uses the
                JVM's `https.proxyHost` or `http.proxyHost`.
            noProxy: The hosts that Sluice reaches without the proxy, such as `models,.corp.example,10.0.0.0/8`, or `*`
                for all hosts. Without it, Sluice uses the JVM's `http.nonProxyHosts`.
            proxyUser: The user name for the proxy's basic authentication. Give the value itself, `env:NAME` or
                `file:PATH`.
            proxyPassword: The password for the proxy. Give the value itself, `env:NAME` or `file:PATH`.
            awsService: The AWS service for which Sluice signs each request with SigV4, such as `execute-api`. Sluice
                signs requests to a SageMaker or Bedrock URL without this option. It signs nothing if you give `none`,
                or if you set `bearerToken`.
            awsRegion: The AWS region for which Sluice signs requests, such as `us-east-1`. Without it, Sluice takes the
                region from the URL's host name.
            awsAccessKeyId: The id of the AWS access key. Give the value itself, `env:NAME` or `file:PATH`. Without it,
                Sluice uses the keys that the cluster's AWS SDK finds, or failing that the environment variables
                `AWS_ACCESS_KEY_ID`, `AWS_SECRET_ACCESS_KEY` and `AWS_SESSION_TOKEN`.
            awsSecretAccessKey: The secret access key. Give the value itself, `env:NAME` or `file:PATH`.
            awsSessionToken: The session token that comes with temporary keys. Give the value itself, `env:NAME` or
                `file:PATH`.
            options: The same in another letter case, or a family's members by their whole names.
        """
        given = {name: value for name, value in locals().items() if name not in ("self", "url", "options")}
        self._configure(url, given | options)

    def _configure(self, url: str | Sequence[str], options: dict[str, object]) -> None:
        raise NotImplementedError
