"""A gRPC server and its client. `python grpc_service.py serve` leaves the server up."""

import difflib
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import grpc
from library_api.library_grpc import CatalogueClient, CatalogueServicer
from library_api.library_pb import Book, Query, Receipt, Suggestions

from protosmith.grpc import Context, StatusError, enable_reflection, error_details


class Catalogue(CatalogueServicer):
    def __init__(self) -> None:
        self.books = {"1": Book(isbn="1", title="Emma", page_count=474)}

    def GetBook(self, request: Query, context: Context) -> Book:
        if request.text not in self.books:
            alike = difflib.get_close_matches(request.text, list(self.books))
            details = [Suggestions(isbns=alike)]
            raise StatusError(grpc.StatusCode.NOT_FOUND, "no such book", details)
        return self.books[request.text]

    def AddBook(self, request: Book, context: Context) -> Book:
        if self.books.setdefault(request.isbn, request) is not request:
            context.abort(grpc.StatusCode.ALREADY_EXISTS, f"{request.isbn} is taken")
        return request

    def Search(self, request: Query, context: Context) -> Iterator[Book]:
        for book in list(self.books.values()):
            if request.text in book.title:
                yield book

    def Donate(self, request_iterator: Iterator[Book], context: Context) -> Receipt:
        donated = {book.isbn: book for book in request_iterator}
        self.books.update(donated)
        return Receipt(book_count=len(donated))

    def Browse(
        self, request_iterator: Iterator[Query], context: Context
    ) -> Iterator[Book]:
        for query in request_iterator:
            yield from self.Search(query, context)


def visit(channel: grpc.Channel) -> None:
    client = CatalogueClient(channel)
    receipt = client.Donate([Book(isbn="2", title="Middlemarch")], timeout=5)
    print("donated", receipt.book_count)
    print("found", client.GetBook(Query(text="2"), timeout=5).title)
    print("searched", [book.title for book in client.Search(Query(text="m"))])
    print("browsed", [book.title for book in client.Browse([Query(text="E")])])
    try:
        client.GetBook(Query(text="11"), timeout=5)
    except grpc.RpcError as error:
        print("suggested", error_details(error, Suggestions)[0].isbns)


def main() -> None:
    server = grpc.server(ThreadPoolExecutor())
    catalogue = Catalogue()
    catalogue.add_to_server(server)
    enable_reflection(server, catalogue)
    address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    server.start()
    if sys.argv[1:] == ["serve"]:
        print(address, flush=True)
        server.wait_for_termination()
    else:
        with grpc.insecure_channel(address) as channel:
            visit(channel)
        server.stop(None).wait()


if __name__ == "__main__":
    main()
