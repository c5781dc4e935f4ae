"""From a spec to an answered question. It needs `pip install openai`.

python docs/example/ask.py          a scripted model: no key and no network
python docs/example/ask.py MODEL    a real one, at OPENAI_BASE_URL with OPENAI_API_KEY
"""

import json
import sys
from pathlib import Path

import httpx2
import openai

from pytest_toolspec import load
from pytest_toolspec.runtime import Engine, Router, chat
from pytest_toolspec.testing import Backend


def main(client, model):
    tools = load(Path(__file__).with_name("clean.yaml"))
    engine = Engine(tools, "openai-strict", credentials={"ApiKey": "a-demo-key"})
    question = "Which station in Ghent has a cargo bicycle free?"

    # The API is made up, so a mock answers from the spec's examples. Leave this out for a real one.
    with Backend(tools):
        talk = chat(engine, client, model, question, router=Router(tools), max_tools=2)

    for result in talk.results:
        print(f"{result.name}({result.arguments}) -> {result.content}")
    print(talk.answer)


def scripted_model(request):
    """Makes one call, with two slips that the caster repairs, and answers from its result."""
    last = json.loads(request.content)["messages"][-1]
    if last["role"] == "tool":
        station = json.loads(last["content"])[0]
        message = {"content": f"{station['name']} has {station['free']} free."}
    else:
        function = {"name": "listStations", "arguments": '{"city": "Ghent", "kinds": ["Cargo"],}'}
        message = {"tool_calls": [{"id": "call_1", "type": "function", "function": function}]}
    return httpx2.Response(200, json={"choices": [{"message": {"role": "assistant", **message}}]})


if __name__ == "__main__":
    if len(sys.argv) > 1:
        main(openai.OpenAI(), sys.argv[1])
    else:
        offline = httpx2.Client(transport=httpx2.MockTransport(scripted_model))
        main(openai.OpenAI(api_key="none", http_client=offline), "scripted")
