// Serves a Desk, and prints its URL. The argument is a descriptor set.
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { createFileRegistry, fromBinary } from "@bufbuild/protobuf";
import { FileDescriptorSetSchema } from "@bufbuild/protobuf/wkt";
import { Code, ConnectError } from "@connectrpc/connect";
import { connectNodeAdapter } from "@connectrpc/connect-node";

const registry = createFileRegistry(fromBinary(FileDescriptorSetSchema, readFileSync(process.argv[2])));

function answer(text, context) {
  if (text === "rich") {
    const detail = { desc: registry.getMessage("shop.Item"), value: { unitPrice: 5 } };
    throw new ConnectError("nö such item", Code.NotFound, {}, [detail]);
  }
  context.responseTrailer.set("tag", context.requestHeader.get("tag") ?? "");
  return { text };
}

const desk = {
  say: (ask, context) => answer(ask.text, context),
  async *split(ask, context) {
    for (const word of ask.text.split(" ")) yield answer(word, context);
  },
  async join(asks) {
    return { text: (await Array.fromAsync(asks, (ask) => ask.text)).join(" ") };
  },
};
const routes = (router) => router.service(registry.getService("calls.Desk"), desk);
const server = createServer(connectNodeAdapter({ routes }));
server.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${server.address().port}`));
