"""Measure how anatomy differs between two 3-D scans."""
