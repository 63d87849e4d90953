"""One interceptor, blocking and async. The metadata `intercept` directs it."""

import grpc

from .desks import events

DENIED = grpc.StatusCode.UNAUTHENTICATED, "who are you?"


def order(details):
    return dict(details.invocation_metadata).get("intercept")


def rebuilt(handler, behavior_for):
    streams = handler.request_streaming, handler.response_streaming
    shape = "_".join("stream" if each else "unary" for each in streams)
    return getattr(grpc, f"{shape}_rpc_method_handler")(
        behavior_for(getattr(handler, shape)),
        handler.request_deserializer,
        handler.response_serializer,
    )


def seen(details, request):
    events.put((details.method, type(request).__name__))
    return request


async def each_seen(details, requests):
    async for request in requests:
        yield seen(details, request)


def mapped(error):
    return grpc.StatusCode.NOT_FOUND, f"no {error} in {error.args}"


class Blocking(grpc.ServerInterceptor):
    def intercept_service(self, continuation, details):
        handler = continuation(details)

        def watched(request, context):
            if order(details) == "deny":
                context.abort(*DENIED)
            if handler.request_streaming:
                return (seen(details, each) for each in request)
            return seen(details, request)

        def around(behavior):
            def unary(request, context):
                try:
                    return behavior(watched(request, context), context)
                except KeyError as error:
                    if order(details) == "map":
                        context.abort(*mapped(error))
                    raise

            def stream(request, context):
                try:
                    yield from behavior(watched(request, context), context)
                except KeyError as error:
                    if order(details) == "map":
                        context.abort(*mapped(error))
                    raise

            return stream if handler.response_streaming else unary

        return rebuilt(handler, around) if order(details) else handler


class Async(grpc.aio.ServerInterceptor):
    async def intercept_service(self, continuation, details):
        handler = await continuation(details)

        async def watched(request, context):
            if order(details) == "deny":
                await context.abort(*DENIED)
            if handler.request_streaming:
                return each_seen(details, request)
            return seen(details, request)

        def around(behavior):
            async def unary(request, context):
                try:
                    return await behavior(await watched(request, context), context)
                except KeyError as error:
                    if order(details) == "map":
                        await context.abort(*mapped(error))
                    raise

            async def stream(request, context):
                try:
                    request = await watched(request, context)
                    async for response in behavior(request, context):
                        yield response
                except KeyError as error:
                    if order(details) == "map":
                        await context.abort(*mapped(error))
                    raise

            return stream if handler.response_streaming else unary

        return rebuilt(handler, around) if order(details) else handler
