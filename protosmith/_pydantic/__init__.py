"""Messages in pydantic and FastAPI. `Message`'s hooks import these on first use."""
