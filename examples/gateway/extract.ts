import { readFileSync } from "node:fs";

const url = process.env.GATEWAY_URL ?? "http://127.0.0.1:8742";
const token = readFileSync(process.env.GATEWAY_TOKEN_FILE!, "utf8").trim();

async function extract(file: Uint8Array<ArrayBuffer>, key: string): Promise<unknown> {
  const headers = { Authorization: `Bearer ${token}`, "Idempotency-Key": key };
  const response = await fetch(`${url}/v1/extract`, { method: "POST", headers, body: file });
  const answer = await response.text();
  if (!response.ok) throw new Error(`${response.status} ${answer}`);
  return response.status === 202 ? extract(file, key) : JSON.parse(answer).result;
}

console.log(JSON.stringify(await extract(readFileSync(process.argv[2]!), process.argv[3]!)));
