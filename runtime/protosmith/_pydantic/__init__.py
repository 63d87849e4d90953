"""Messages in pydantic and FastAPI. What needs pydantic is imported on first use."""
