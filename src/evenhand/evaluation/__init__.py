"""Is a method better than the mean on this log, and by how much?"""
