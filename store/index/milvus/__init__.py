"""The Milvus search back end."""
