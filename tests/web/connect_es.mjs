// Calls the Desk as a browser would. The arguments are its URL and a descriptor set.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { createFileRegistry, fromBinary } from "@bufbuild/protobuf";
import { FileDescriptorSetSchema } from "@bufbuild/protobuf/wkt";
import { Code, createClient } from "@connectrpc/connect";
import { createConnectTransport, createGrpcWebTransport } from "@connectrpc/connect-web";

const [baseUrl, path] = process.argv.slice(2);
const registry = createFileRegistry(fromBinary(FileDescriptorSetSchema, readFileSync(path)));
const transports = [createConnectTransport({ baseUrl, useHttpGet: true })];
for (const create of [createConnectTransport, createGrpcWebTransport]) {
  transports.push(...[true, false].map((useBinaryFormat) => create({ baseUrl, useBinaryFormat })));
}

async function collect(stream, texts) {
  for await (const reply of stream) texts.push(reply.text);
}

const failure = (promise) => promise.then(assert.fail, (error) => error);

for (const transport of transports) {
  const client = createClient(registry.getService("calls.Desk"), transport);
  assert.equal((await client.say({ text: "é" })).text, "é");

  const seen = [];
  const note = (headers) => seen.push(headers.get("tag"));
  await client.say({ text: "tags" }, { headers: { tag: "t" }, onHeader: note, onTrailer: note });
  assert.deepEqual(seen, ["t", "t"]);

  const texts = [];
  await collect(client.split({ text: "a b" }), texts);
  const rich = await failure(collect(client.split({ text: "c rich" }), texts));
  assert.deepEqual(texts, ["a", "b", "c"]);
  assert.deepEqual([rich.code, rich.rawMessage], [Code.NotFound, "nö such\n100% item"]);
  assert.equal(rich.findDetails(registry.getMessage("shop.Item"))[0].unitPrice, 5);

  const invalid = await failure(client.say({ sizes: [-1] }));
  const [found] = invalid.findDetails(registry.getMessage("buf.validate.Violations"));
  assert.deepEqual([invalid.code, found.violations[0].ruleId], [Code.InvalidArgument, "int32.gte"]);

  const late = await failure(client.say({ text: "wait" }, { timeoutMs: 100 }));
  assert.equal(late.code, Code.DeadlineExceeded);
}
console.log(`${transports.length} transports`);
