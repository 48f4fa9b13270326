"""Connections, transactions, locks and the tables that every feature shares."""
