from dataclasses import replace

from bnnsolve.encoding.examples import Examples


def encoder_of_format_one(table, columns):
    return Examples.fit(table, replace(columns, bias=False)).encoder
