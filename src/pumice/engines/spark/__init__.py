"""The Spark engine. Only its own modules import PySpark, and only when they are used."""
