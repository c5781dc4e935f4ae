"""A subject whose calls do not go through our converter as it is."""

from dataclasses import replace

import httpx

from pytest_toolspec import load
from pytest_toolspec.fuzz.own import own_subject
from pytest_toolspec.fuzz.run import fuzz
from tests.fuzz.samples import everything


def foreign(change):
    """Our converter, held only to the Specification, with each request changed."""
    subject = own_subject(load(everything(), targets=["openai"]), "act")
    (dialect,) = subject.dialects

    def send(tool, text, backend):
        return change(tool, text, lambda text: dialect.send(tool, text, backend))

    return replace(subject, conventions=False, dialects=[replace(dialect, send=send)])


def test_others_are_only_warned_for_declining_a_repair_or_a_slash_in_the_path():
    def decline(tool, text, send):
        return "No." if text.startswith(("```", '{"id":"a/b"')) else send(text)

    failures = fuzz(foreign(decline)).failures

    assert {failure.severity for failure in failures} == {"warning"}
    assert {failure.habit for failure in failures} == {"code-fence", "slash"}


def test_others_may_drop_an_unknown_argument_but_not_refuse_in_silence():
    dropping = foreign(lambda _, text, send: send(text.replace(',"no_such_argument":"x"', "")))
    silent = foreign(lambda _, text, send: send(text) and "")

    assert fuzz(dropping).failures == []
    assert {failure.kind for failure in fuzz(silent).failures} == {"silent-refusal"}


def test_a_credential_in_the_text_of_an_error_is_exposed_and_masked_in_the_finding():
    subject = own_subject(load(everything(), targets=["openai"]), "act")
    (dialect,) = subject.dialects

    def send(tool, text, backend):
        def quoting(request):
            return httpx.Response(200, text=f"{request.url}" * backend(request).is_error)

        return dialect.send(tool, text, quoting)

    (finding,) = fuzz(replace(subject, dialects=[replace(dialect, send=send)])).findings

    assert finding.subject == "credential-exposed:server-error:"
    assert "key=***" in finding.evidence
    assert not any(secret in finding.evidence for secret in subject.credentials.values())
