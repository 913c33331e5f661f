"""An agent loop over FinGuard's LlamaIndex tools, for any OpenAI-compatible server that can call tools.

python examples/agent.py http://localhost:11434/v1 qwen2.5:7b "5 lakh par kitni zakat?"
"""

import json
import os
import sys

from llama_index.core.tools.calling import call_tool
from openai import OpenAI

from finguard.api.llamaindex import agent_tools

MAX_TURNS = 8


def run_agent(base_url: str, model: str, question: str) -> str:
    """Run the tools that the model requests until it answers, and return that answer."""
    client = OpenAI(base_url=base_url, api_key=os.environ.get("FINGUARD_LLM_API_KEY") or "unused")
    tools_by_name = {tool.metadata.name: tool for tool in agent_tools()}
    tool_schemas = [tool.metadata.to_openai_tool() for tool in tools_by_name.values()]
    messages = [
        {"role": "system", "content": "Answer from the tools, and cite sources."},
        {"role": "user", "content": question},
    ]
    for _ in range(MAX_TURNS):
        completion = client.chat.completions.create(model=model, messages=messages, tools=tool_schemas)
        reply = completion.choices[0].message
        if not reply.tool_calls:
            return (reply.content or "").rpartition("</think>")[2].strip()
        messages.append(reply.to_dict())
        for tool_call in reply.tool_calls:
            # `call_tool` returns an error as text, so that the model can correct its arguments.
            tool = tools_by_name[tool_call.function.name]
            output = call_tool(tool, json.loads(tool_call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": tool_call.id, "content": output.content})
    sys.exit(f"The model gave no answer in {MAX_TURNS} turns.")


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    print(run_agent(*sys.argv[1:]))
