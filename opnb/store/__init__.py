"""The SQLite database in the user's data folder: runs, conversations and tasks."""

from opnb.store.database import data_folder, database_path, private_folder

__all__ = ["data_folder", "database_path", "private_folder"]
