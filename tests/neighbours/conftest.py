from ..grpc.conftest import (  # noqa: F401
    api,
    google,
    programs_import_from_their_folder,
    stub_folder,
)
