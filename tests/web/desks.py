"""One behaviour as a blocking and as an async servicer. A request's text directs it."""

import asyncio
import contextlib
import queue
import threading

import grpc
from google.rpc import error_details_pb2, status_pb2
from grpc_status import rpc_status

from protosmith.grpc import StatusError

NOT_FOUND = grpc.StatusCode.NOT_FOUND
GOOGLES_DETAIL = error_details_pb2.ErrorInfo(reason="GONE", metadata={"a": "b"})
# Each text that reached a method, and "began" and "ended" around a wait.
events = queue.SimpleQueue()


def drained():
    return [events.get() for _ in range(events.qsize())]


def googles_status():
    status = status_pb2.Status(code=5, message="from Google's")
    status.details.add().Pack(GOOGLES_DETAIL)
    return rpc_status.to_status(status)


def tags(context):
    return [(k, v) for k, v in context.invocation_metadata() if k.startswith("tag")]


def is_on_a_loop():
    try:
        return bool(asyncio.get_running_loop())
    except RuntimeError:
        return False


@contextlib.contextmanager
def noting_the_end():
    try:
        yield
    except BaseException:
        events.put("broken")
        raise
    events.put("whole")


def answer(api, text, context):
    events.put(text)
    match text:
        case "rich":
            context.set_trailing_metadata([("kept", "yes")])
            details = [api.Item(unit_price=5), GOOGLES_DETAIL]
            raise StatusError(NOT_FOUND, "nö such\n100% item", details)
        case "crash":
            raise KeyError("secret")
        case "wrong":
            return "secret"
        case "none":
            return None
        case "coded-crash":
            context.set_code(grpc.StatusCode.ABORTED)
            context.set_details("by code")
            raise KeyError("secret")
        case "bare-crash":
            context.set_code(grpc.StatusCode.ABORTED)
            raise KeyError("secret")
        case "worded-crash":
            context.set_details("by text")
            raise KeyError("secret")
        case "thread":
            text = str(is_on_a_loop())
        case "code":
            context.set_code(grpc.StatusCode.ABORTED)
            context.set_details("by code")
        case "left":
            text = str(context.time_remaining())
        case "peer":
            text = context.peer()
        case _ if text.isdigit():
            (code,) = [c for c in grpc.StatusCode if c.value[0] == int(text)]
            raise StatusError(code, "as asked")
    return api.Reply(text=text)


def blocking(api, base=None):
    class Desk(base or api.DeskServicer):
        def act(self, text, context):
            if text == "abort":
                context.abort(NOT_FOUND, "aborted")
            elif text == "status":
                context.abort_with_status(googles_status())
            elif text == "tags":
                context.send_initial_metadata(tags(context))
                context.set_trailing_metadata(tags(context)[::-1])
            elif text == "callback":
                context.add_callback(lambda: events.put("called back"))
            elif text in ("wait", "open"):
                if text == "open":
                    context.send_initial_metadata(tags(context))
                ended = threading.Event()
                is_running = context.add_callback(ended.set)
                events.put("began")
                if not is_running or ended.wait(20) and not context.is_active():
                    events.put("ended")
                return api.Reply()
            return answer(api, text, context)

        def Say(self, request, context):
            return self.act(request.text, context)

        def Split(self, request, context):
            for word in request.text.split():
                yield self.act(word, context)

        def Join(self, request_iterator, context):
            replies = [self.act(ask.text, context) for ask in request_iterator]
            return api.Reply(text=" ".join(reply.text for reply in replies))

        def Upload(self, request_iterator, context):
            events.put("began")
            with noting_the_end():
                return api.Reply(text=str(len(list(request_iterator))))

        def Chat(self, request_iterator, context):
            for ask in request_iterator:
                yield self.act(ask.text, context)

    return Desk()


def asynchronous(api):
    class Desk(api.DeskAsyncServicer):
        async def act(self, text, context):
            if text == "abort":
                await context.abort(NOT_FOUND, "aborted")
            elif text == "status":
                await context.abort_with_status(googles_status())
            elif text == "tags":
                await context.send_initial_metadata(tags(context))
                context.set_trailing_metadata(tags(context)[::-1])
            elif text == "callback":
                context.add_done_callback(lambda _: events.put("called back"))
            elif text in ("wait", "open"):
                events.put("began")
                try:
                    if text == "open":
                        await context.send_initial_metadata(tags(context))
                    await asyncio.sleep(20)
                except asyncio.CancelledError:
                    events.put("ended")
                    raise
            return answer(api, text, context)

        async def Say(self, request, context):
            return await self.act(request.text, context)

        async def Split(self, request, context):
            for word in request.text.split():
                yield await self.act(word, context)

        async def Join(self, request_iterator, context):
            replies = [await self.act(a.text, context) async for a in request_iterator]
            return api.Reply(text=" ".join(reply.text for reply in replies))

        async def Upload(self, request_iterator, context):
            events.put("began")
            with noting_the_end():
                return api.Reply(text=str(len([a async for a in request_iterator])))

        async def Chat(self, request_iterator, context):
            while (ask := await context.read()) is not grpc.aio.EOF:
                await context.write(await self.act(ask.text, context))

    return Desk()
