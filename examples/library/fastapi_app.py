"""Messages as FastAPI's bodies and responses. Serve it with `uvicorn fastapi_app:app`."""

from fastapi import FastAPI
from library_api.library_pb import Book, Format
from pydantic import BaseModel

from protosmith.validation import Validated

app = FastAPI()
books: list[Book] = []


class Shelf(BaseModel):
    label: str
    books: list[Book]


@app.post("/books")
def add_book(book: Validated[Book]) -> Book:
    if book.format == Format.UNSPECIFIED:
        book.format = Format.PAPER
    books.append(book)
    return book


@app.get("/shelf")
def get_shelf() -> Shelf:
    return Shelf(label="new", books=books)


if __name__ == "__main__":
    from fastapi.testclient import TestClient

    client = TestClient(app)
    print(client.post("/books", json={"isbn": "1", "title": "Emma"}).text)
    print(client.get("/shelf").text)
    print(client.post("/books", json={"sequels": [{"pageCount": "many"}]}).text)
    print(client.post("/books", json={"isbn": "x", "pageCount": -1}).text)
