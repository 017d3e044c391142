"""The example's server behind nginx with TLS, reached directly and through tinyproxy."""

import contextlib
import subprocess

import pytest
from numpy.testing import assert_allclose

from harness import CACHE
from harness.certificates import authority
from harness.example import read_results
from harness.servers import free_port, nginx, serve

MARKER = "marker-5f1c9a7e20d84b36"

SCORED = [
    "ca_file",
    "jvm_trust_store",
    "name_by_sni",
    "tls_1_2",
    "client_certificate",
    "tunnel",
    "absolute_form",
    "no_proxy",
    "token_through_tunnel",
]
REFUSED = {
    "expired": "has a certificate that has expired",
    "wrong_host": "has a certificate that is for another host than 127.0.0.1",
    "unknown_authority": "has a certificate that comes from an unknown authority",
    "no_client_certificate": "requires a client certificate",
    "foreign_client_certificate": "did not accept the client certificate",
    "wrong_key": "does not belong to the first certificate",
    "wrong_key_password": "keyPassword is missing or wrong",
    "key_as_ca_file": "must hold certificates",
    "https_on_plain_port": "write http:// in the URL",
    "http_on_tls_port": "Write https:// in the URL",
    "tunnel_without_login": "the proxy answered 407 to CONNECT. Check proxyUser and proxyPassword",
    "tunnel_with_wrong_login": "Check proxyUser and proxyPassword",
    "absolute_form_without_login": "answered 407. Check proxyUser and proxyPassword",
}


def tinyproxy(directory):
    port = free_port()
    config = directory / f"tinyproxy-{port}.conf"
    config.write_text(f"Port {port}\nListen 127.0.0.1\nTimeout 60\nLogLevel Connect\nBasicAuth ann {MARKER}\n")
    return serve([CACHE / "tinyproxy/usr/bin/tinyproxy", "-d", "-c", config], port, directory)


@pytest.fixture(scope="module")
def attempts(launch, newest_spark, example, tmp_path_factory):
    """Runs every case in one JVM, and gives its directory and the proxy's log."""
    directory = tmp_path_factory.mktemp("security")
    ours, foreign = authority(directory), authority(directory, "foreign")
    good, client, stranger = ours.issue("good"), ours.issue("client", password=MARKER), foreign.issue("stranger")
    elsewhere = ours.issue("elsewhere", hosts="DNS:elsewhere.invalid")
    store = directory / "trust.p12"
    keytool = ["keytool", "-importcert", "-noprompt", "-file", ours.file, "-keystore", store, "-storepass", "public"]
    subprocess.run(keytool, check=True, capture_output=True)
    example.rows(20_000).tofile(directory / "rows")

    with contextlib.ExitStack() as servers:
        model = servers.enter_context(example.serve(directory))
        to_model = f"location / {{ proxy_pass {model.url('')}; }}"

        def front(certificate, more=""):
            block = f"{certificate.nginx_directives} {more} {to_model}"
            return servers.enter_context(nginx(directory, block, listen_options="ssl")).url().replace("http", "https")

        tokens = """location /token { return 200 '{"access_token": "granted", "expires_in": 3600}'; }"""
        guard = 'location /score { if ($http_authorization != "Bearer granted") { return 401; } '
        guarded = front(good, f"{tokens} {guard} proxy_pass {model.url('')}; }}")
        secure = front(good)
        by_name = front(good, "if ($ssl_server_name != localhost) { return 404; }").replace("127.0.0.1", "localhost")
        mutual = front(good, f"ssl_client_certificate {ours.file}; ssl_verify_client on;")
        plain = servers.enter_context(nginx(directory, to_model)).url()
        proxy = servers.enter_context(tinyproxy(directory))
        via = {"proxy": proxy.url("")}
        login = via | {"proxyUser": "ann", "proxyPassword": "env:MARKER"}
        identity = {"certFile": client.file, "keyFile": client.key, "keyPassword": MARKER}
        oauth = {"oauthTokenUrl": guarded.replace("score", "token"), "oauthClientId": "a", "oauthClientSecret": MARKER}
        cases = {
            "ca_file": (front(foreign.issue("other")), {"caFile": foreign.file}),
            "jvm_trust_store": (secure, {}),
            "name_by_sni": (by_name, {}),
            "tls_1_2": (front(good, "ssl_protocols TLSv1.2;"), {}),
            "client_certificate": (mutual, identity),
            "tunnel": (secure, login),
            "absolute_form": (plain, login),
            "no_proxy": (secure, via | {"noProxy": "127.0.0.0/8"}),
            "token_through_tunnel": (guarded, login | oauth),
            "expired": (front(ours.issue("expired", expired=True)), {}),
            "wrong_host": (front(elsewhere), {}),
            "unknown_authority": (secure, {"caFile": foreign.file}),
            "no_client_certificate": (mutual, {}),
            "foreign_client_certificate": (mutual, {"certFile": stranger.file, "keyFile": stranger.key}),
            "wrong_key": (mutual, identity | {"keyFile": good.key}),
            "wrong_key_password": (mutual, identity | {"keyPassword": "wrong"}),
            "key_as_ca_file": (secure, {"caFile": good.key}),
            "https_on_plain_port": (plain.replace("http", "https"), {}),
            "http_on_tls_port": (secure.replace("https", "http"), {}),
            "tunnel_without_login": (secure, via),
            "tunnel_with_wrong_login": (secure, login | {"proxyPassword": "wrong"}),
            "absolute_form_without_login": (plain, via),
        }
        words = [
            "\t".join([name, url, "batchSize=4000", *(f"{key}={value}" for key, value in options.items())])
            for name, (url, options) in cases.items()
        ]
        trust = [f"-Djavax.net.ssl.trustStore={store}", "-Djavax.net.ssl.trustStorePassword=public"]
        # A configuration file that OpenSSL would fail on, if it read any.
        (directory / "openssl.cnf").write_text("config_diagnostics=1\nopenssl_conf=missing\n")
        env = {"MARKER": MARKER, "OPENSSL_CONF": directory / "openssl.cnf"}
        run = launch.java(newest_spark, "sluice.programs.Attempts", directory / "rows", *words, options=trust, env=env)
    return run.directory, proxy.log.read_text()


@pytest.mark.parametrize("case", SCORED)
def test_the_model_is_reached(attempts, example, case):
    error = attempts[0] / f"{case}.error"
    assert not error.exists(), error.read_text()
    scores, errors = read_results(attempts[0] / f"{case}.tsv")
    assert errors == {}
    assert_allclose(scores, example.predict(example.rows(20_000)), atol=1e-5)


@pytest.mark.parametrize(("case", "cause"), REFUSED.items(), ids=list(REFUSED))
def test_a_refusal_names_its_cause_and_is_not_retried(attempts, case, cause):
    message = (attempts[0] / f"{case}.error").read_text()
    assert cause in message
    assert "Gave up" not in message
    assert MARKER not in message


def test_the_proxy_saw_both_forms(attempts):
    assert "CONNECT 127.0.0.1:" in attempts[1]
    assert "PUT http://127.0.0.1:" in attempts[1]


def test_spark_shows_and_stores_no_credential(launch, newest_spark, tmp_path):
    conf = {
        "spark.ui.enabled": "true",
        "spark.ui.port": "0",
        "spark.log.level": "DEBUG",
        "spark.eventLog.enabled": "true",
        "spark.eventLog.compress": "false",
        "spark.eventLog.dir": tmp_path,
    }
    start = "Qz7Xk"
    env = {"MARKER": start, "MARKER_ALONE": f"{start}-alone"}
    run = launch.submit(newest_spark, "sluice.programs.Secrets", conf=conf, env=env)

    def stored(folder, pattern="*"):
        return "".join(file.read_text("latin-1") for file in folder.rglob(pattern) if file.is_file())

    events, saved, cache = (
        stored(tmp_path, "events_*"),
        stored(run.directory / "saved"),
        stored(run.directory / "cache"),
    )
    pages = run.output[run.output.index("UI environment") :]
    for shown in (run.output, events, pages):
        for echo in ("Bearer ***", "Signature=***", "/v1/***/score?key=***&q=***", "client_assertion=***"):
            assert echo in shown
    for text in (run.output, events, saved, cache):
        assert [line for line in text.splitlines() if start in line] == []
    for part in ("curl -sS", "first scores:\n  echo", "The option params holds a credential, and is not saved"):
        assert part in run.output
    assert "env:MARKER_ALONE" in saved
    assert "/v1/{file:" in saved
    assert "/v1/***/score" in cache
