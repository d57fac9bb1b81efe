// An agent with one tool, a shell in a sandbox around the current folder.
//
// MODEL_URL is an endpoint for chat completions, MODEL names the model, and MODEL_API_KEY is its key, if it needs one:
//
//     MODEL_URL=http://localhost:11434/v1/chat/completions MODEL=qwen3 node agent.ts 'Make the tests pass.'
import { Sandbox } from "cordon-sandbox";

interface Answer {
  content: string | null;
  tool_calls?: { id: string; function: { arguments: string } }[];
}

const maxTurns = 50;
const shell = {
  name: "shell",
  description: "Runs a shell command in the project's folder.",
  parameters: { type: "object", properties: { command: { type: "string" } }, required: ["command"] },
};

async function ask(messages: object[]): Promise<Answer> {
  const response = await fetch(process.env.MODEL_URL ?? "", {
    method: "POST",
    headers: { "Content-Type": "application/json", Authorization: `Bearer ${process.env.MODEL_API_KEY ?? ""}` },
    body: JSON.stringify({ model: process.env.MODEL, messages, tools: [{ type: "function", function: shell }] }),
  });
  if (!response.ok) {
    throw new Error(`the model answered ${response.status}: ${await response.text()}`);
  }
  return ((await response.json()) as { choices: [{ message: Answer }] }).choices[0].message;
}

async function solve(task: string): Promise<string> {
  const messages: object[] = [{ role: "user", content: task }];
  // The key stays outside, as does every variable that looks like one.
  await using box = await Sandbox.open({ workspace: "." });
  for (let turn = 0; turn < maxTurns; turn++) {
    const answer = await ask(messages);
    messages.push(answer);
    if (!answer.tool_calls?.length) {
      return answer.content ?? "";
    }
    for (const call of answer.tool_calls) {
      const { command } = JSON.parse(call.function.arguments) as { command: string };
      const result = await box.run(command, { timeout: "2m", maxOutput: 20_000 });
      const content = [result.stdout + result.stderr, ...result.notices, `status ${result.exitCode}`].join("\n");
      messages.push({ role: "tool", tool_call_id: call.id, content });
    }
  }
  return `No answer after ${maxTurns} turns.`;
}

console.log(await solve(process.argv.slice(2).join(" ")));
