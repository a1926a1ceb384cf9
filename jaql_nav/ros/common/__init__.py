"""The base class, topics and message conversions that the nodes share."""
