"""An agent with one tool, a shell in a sandbox around the current folder.

MODEL_URL is an endpoint for chat completions, MODEL names the model, and MODEL_API_KEY is its key, if it needs one:

    MODEL_URL=http://localhost:11434/v1/chat/completions MODEL=qwen3 python agent.py 'Make the tests pass.'
"""

import json
import os
import sys
import urllib.request
from typing import Any

from cordon import Sandbox

MAX_TURNS = 50
SHELL = {
    "name": "shell",
    "description": "Runs a shell command in the project's folder.",
    "parameters": {"type": "object", "properties": {"command": {"type": "string"}}, "required": ["command"]},
}


def ask(messages: list[Any]) -> Any:
    body = {"model": os.environ["MODEL"], "messages": messages, "tools": [{"type": "function", "function": SHELL}]}
    headers = {"Content-Type": "application/json", "Authorization": f"Bearer {os.environ.get('MODEL_API_KEY', '')}"}
    request = urllib.request.Request(os.environ["MODEL_URL"], json.dumps(body).encode(), headers)
    with urllib.request.urlopen(request) as response:
        return json.load(response)["choices"][0]["message"]


def solve(task: str) -> str:
    messages: list[Any] = [{"role": "user", "content": task}]
    # The key stays outside, as does every variable that looks like one.
    with Sandbox(workspace=".") as box:
        for _ in range(MAX_TURNS):
            messages.append(answer := ask(messages))
            if not answer.get("tool_calls"):
                return str(answer["content"])
            for call in answer["tool_calls"]:
                result = box.run(json.loads(call["function"]["arguments"])["command"], timeout=120, max_output=20_000)
                content = "\n".join([result.stdout + result.stderr, *result.notices, f"status {result.exit_code}"])
                messages.append({"role": "tool", "tool_call_id": call["id"], "content": content})
    return f"No answer after {MAX_TURNS} turns."


if __name__ == "__main__":
    print(solve(" ".join(sys.argv[1:])))
