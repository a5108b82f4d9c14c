from tests.support.data_folder import data  # noqa: F401
