"""Synthetic values in the file layouts of data providers, each with the expected series names and times."""

import gzip
import json

import numpy as np
import pandas as pd

VALUES = np.random.default_rng(0).uniform(1, 30, (36, 2)).round(2)
MONTHS = pd.date_range("2001-01-01", periods=36, freq="MS")
DAYS = pd.date_range("2021-03-01", periods=36)
HOURS = pd.date_range("2021-03-14 10:00", periods=36, freq="h")
YEARS = list(range(1984, 2020))
MONTH_NAMES = list(MONTHS[:12].strftime("%b"))


def format_rows(pattern, times=DAYS, values=VALUES):
    return "".join(
        pattern.format(t=time, a=a, b=b, n=n) + "\n"
        for n, (time, (a, b)) in enumerate(zip(times, values, strict=False))
    )


def format_year_rows(series_index, separator=",", prefix="", suffix="", value_format="{}"):
    return "".join(
        f"{prefix}{2001 + year}{separator}{separator.join(map(value_format.format, months))}{suffix}\n"
        for year, months in enumerate(VALUES[:, series_index].reshape(3, 12))
    )


def format_wide_row(series_index, separator=","):
    return separator.join(map(str, VALUES[:, series_index]))


DAILY_ROWS = format_rows("{t:%F},{a},{b}")
MONTHLY_ROWS = format_rows("{t:%Y%m},  {a},  {b}", MONTHS)
FLAGGED_ROW = "\t".join(
    f"{value} {'bpe'[index % 3] if index % 4 == 0 else ''}" for index, value in enumerate(VALUES[:, 1])
)
LAYOUTS = {
    "wrapped header": (
        ",,Trunk\nSurvey,Fruit,Width\nDate,Count,\n" + DAILY_ROWS,
        ["Fruit Count", "Trunk Width"],
        DAYS,
    ),
    "fields and tickers": (
        "Price,Close,Close\nTicker,AAA,BBB\nDate,,\n" + DAILY_ROWS,
        ["Close AAA", "Close BBB"],
        DAYS,
    ),
    "merged cells": (
        ",North,,South,\ndate,rain,mark,rain,mark\n" + format_rows("{t:%F},{a},ok,{b},ok"),
        ["North rain", "South rain"],
        DAYS,
    ),
    "units tell names apart": ("date,flow,flow\n,m3/s,cfs\n" + DAILY_ROWS, ["flow m3/s", "flow cfs"], DAYS),
    "depths under a name": ("date,soil,soil\ndepth,10,20\n" + DAILY_ROWS, ["soil 10", "soil 20"], DAYS),
    "a description of each series": (
        "F1 RATES\nTitle,Cash,Bond\nDescription,Cash rate,Bond "
        "yield\nFrequency,Daily,Daily\nType,Original,Original\n"
        "Units,Per cent,Per cent\n\n\nSource,Bank,Bank\nSeries ID,FIRA,FIRB\n" + DAILY_ROWS,
        ["Bank FIRA", "Bank FIRB"],
        DAYS,
    ),
    "three tables": (
        "Made from the 202401 database.\n\n Weighted by value\n,Low,High\n"
        + MONTHLY_ROWS
        + "\n Weighted equally\n,Low,High\n"
        + format_rows("{t:%Y%m}, {b}, {a}", MONTHS)
        + "\n Annual\n,Low,High\n  2001, 4.2, 1.2\n  2002, 1.4, 9.8\n\nCopyright 2024\n",
        ["Low", "High"],
        MONTHS,
    ),
    "a second table with no title": (
        ",Low,High\n" + MONTHLY_ROWS + "\n,Low,High\n2001,4.2,1.2\n2002,1.4,9.8\n",
        ["Low", "High"],
        MONTHS,
    ),
    "a wider second table": (
        "lat,lon\n1.5,2.5\n\ntime,air,damp\n"
        + format_rows("{t:%FT%R},{a},{b}", HOURS)
        + "\ntime,top,low,rain\n2021-03-14,1,2,3\n2021-03-15,4,5,7\n",
        ["air", "damp"],
        HOURS,
    ),
    "a small table first": (
        "site,height,area\nA,1,2\nB,3,4\nC,1,7\ndate,x,y\n" + DAILY_ROWS,
        ["x", "y"],
        DAYS,
    ),
    "a table beside another": (
        "Date,x,y,,Date,z\n" + format_rows("{t:%F},{a},{b},,2022-05-{n:02},{a}").replace("-05-00", "-04-30"),
        ["x", "y"],
        DAYS,
    ),
    "a commented header over an empty column": (
        "# STN,YYYYMMDD,  TG,  RH,  PG\n\n" + format_rows(" 260,{t:%Y%m%d}, {a}, {b},   "),
        ["TG", "RH"],
        DAYS,
    ),
    "dates in two spellings": (
        "date,x,y\n"
        + format_rows("{t:%F},{a},{b}", DAYS[:26])
        + format_rows("{t:%d.%m.%Y},{a},{b}", DAYS[26:], VALUES[26:]),
        ["x", "y"],
        DAYS,
    ),
    "a header on each page": (
        "date,x,y\n"
        + format_rows("{t:%F},{a},{b}", DAYS[:20])
        + "\ndate,x,y\n"
        + format_rows("{t:%F},{a},{b}", DAYS[20:], VALUES[20:]),
        ["x", "y"],
        DAYS,
    ),
    "a blank line after each row": ("date,x,y\n" + DAILY_ROWS.replace("\n", "\n\n"), ["x", "y"], DAYS),
    "parameters by year and month": (
        f"-BEGIN HEADER-\nDates: 01/01/2001 through 12/31/2003\nElevation = 12.5 meters\n-END HEADER-\n"
        f"PARAMETER,YEAR,{','.join(MONTH_NAMES).upper()},ANN\n"
        + format_year_rows(0, prefix="T2M,", suffix=",9.5")
        + format_year_rows(1, prefix="RH2M,", suffix=",3"),
        ["T2M", "RH2M"],
        MONTHS,
    ),
    "years by months, bare": (
        "  2001  2003\n"
        + format_year_rows(0, " ", " ", value_format="{:6.2f}")
        + "  -99.99\n  An index, version 5 of 2019\n  see the notes\n",
        ["value"],
        MONTHS,
    ),
    "years by months, numbered": (
        "Year," + ",".join(map(str, range(1, 13))) + "\n" + format_year_rows(0),
        ["value"],
        MONTHS,
    ),
    "years by months, no name for the year": (
        "      " + "   ".join(MONTH_NAMES) + "\n" + format_year_rows(0, " ", value_format="{:5.2f}"),
        ["value"],
        MONTHS,
    ),
    "months down, years across": (
        "Month,2001,2002,2003\n"
        + "".join(
            f"{name},{','.join(map(str, VALUES[month::12, 0]))}\n" for month, name in enumerate(MONTH_NAMES)
        ),
        ["value"],
        MONTHS,
    ),
    "water years": (
        "year," + ",".join(MONTH_NAMES[9:] + MONTH_NAMES[:9]) + "\n" + format_year_rows(0),
        ["value"],
        pd.date_range("2000-10-01", periods=36, freq="MS"),
    ),
    "years across with flags": (
        "unit,geo\\TIME\t"
        + " \t".join(map(str, YEARS))
        + f"\nPC,AA\t{format_wide_row(0, chr(9))}\nPC,BB\t"
        + ": \t" * 35
        + f": u\nPC,CC\t{FLAGGED_ROW}\n",
        ["PC,AA", "PC,CC"],
        YEARS,
    ),
    "four labels and years across": (
        '"Data Source","Indicators",\n\n"Last Updated Date","2024-03-28",\n\n'
        '"Country","Code","Indicator","Id",'
        + ",".join(f'"{year}"' for year in YEARS)
        + f',\n"Northland","NOR","Growth (%)","G.1",{format_wide_row(0)},\n'
        f'"Southland","SOU","Growth (%)","G.1",{format_wide_row(1)},\n',
        ["Northland", "Southland"],
        YEARS,
    ),
    "years in brackets": (
        "Series,"
        + ",".join(f"{year} [YR{year}]" for year in YEARS)
        + f"\nx,{format_wide_row(0)}\ny,{format_wide_row(1)}\n,,\nLast Updated: 03/28/2024,,\n",
        ["x", "y"],
        YEARS,
    ),
    "dates across": (
        "Province,Country,Lat,"
        + ",".join(DAYS.strftime("%-m/%-d/%y"))
        + f"\n,Northland,3.5,{format_wide_row(0)}\n,Southland,4.5,{format_wide_row(1)}\n",
        ["Northland", "Southland"],
        DAYS,
    ),
    "unnamed year and month": (
        "Prices;;;\n;;Level;Change\n;;2001=100;in (%)\n"
        + format_rows("{t:%Y};{t:%B};{a};{b}", MONTHS).replace(".", ",")
        + "__________\nAs of 12.03.2024 / 10:15:00\n",
        ["Level", "Change"],
        MONTHS,
    ),
    "a year for each block of months": (
        ";;x;y\n"
        + "".join(
            f"{time.year if time.month == 1 else ''};{time:%B};{a};{b}\n"
            for time, (a, b) in zip(MONTHS, VALUES, strict=True)
        ),
        ["x", "y"],
        MONTHS,
    ),
    "months as periods": (
        "Series,Year,Period,x,y\n" + format_rows("CU00,{t:%Y},M{t:%m},{a},{b}", MONTHS),
        ["x", "y"],
        MONTHS,
    ),
    "years, quarters and months in one column": (
        '"Title","x","y"\n"Unit","%","%"\n"2001","1","2"\n"2002","3","1"\n"2001 Q1","1","2"\n'
        '"2001 Q2","4","2"\n' + format_rows('"{t:%Y %b}","{a}","{b}"', MONTHS).upper(),
        ["x", "y"],
        MONTHS,
    ),
    "names over their columns": (
        "# Values may still be revised.\n#\n#            decimal   monthly    de-season\n#             "
        "date     average     alized\n"
        + "".join(
            f"{t.year}  {t.month:3}   {t.year + (t.month - 0.5) / 12:9.4f}   {a:6.2f}      {b:6.2f}\n"
            for t, (a, b) in zip(MONTHS, VALUES, strict=True)
        ),
        ["monthly average", "de-season alized"],
        MONTHS,
    ),
    "a sentence as long as a row": (
        "# Data from Kew\n" + format_rows("{t:%F} {a} {b}"),
        ["column 2", "column 3"],
        DAYS,
    ),
    "a very long comment": (
        "# " + "word " * 40_000 + "\n# day x y\n" + format_rows("{t:%F} {a} {b}"),
        ["x", "y"],
        DAYS,
    ),
    "two thousand lines of notes": (
        "Note 7: see page 12, and table 3\nof the manual\n" * 1000 + "date,x,y\n" + DAILY_ROWS,
        ["x", "y"],
        DAYS,
    ),
    "a station with remarks": (
        "Kew\nLocation: 450900E 207200N, Lat 51.761 Lon -1.262, 63 metres amsl\nMissing data is marked by "
        " ---.\n"
        "   yyyy  mm   tmax    rain\n              degC      mm\n"
        + format_rows("   {t:%Y}  {t:%m}  {a:5.2f}   {b:5.2f}", MONTHS).removesuffix("\n")
        + "*  Provisional\n",
        ["tmax", "rain"],
        MONTHS,
    ),
    "a counter that restarts": (
        '"TOA5","pond","CR1000","1"\n"TIMESTAMP","RECORD","Air","Damp"\n"TS","RN","Deg C","%"\n'
        '"","","Avg","Smp"\n'
        + "".join(
            f'"{t}",{n % 20},{a},{b}\n' for n, (t, (a, b)) in enumerate(zip(HOURS, VALUES, strict=True))
        ),
        ["Air", "Damp"],
        HOURS,
    ),
    "logger events": (
        '"Plot Title: 1"\n"#","Date Time, GMT+01:00","Air","Damp","Coupler"\n'
        + format_rows("{n},{t:%m/%d/%y %I:%M:%S %p},{a},{b},", HOURS).replace(
            "\n5,", "\n4,03/14/21 02:50:13 PM,,,Logged\n5,"
        ),
        ["Air", "Damp"],
        HOURS,
    ),
    "quality columns": (
        "date,ozone,ozone quality,sleep quality\n"
        + "".join(
            f"{t:%F},{a},{n % 3},{b}\n" for n, (t, (a, b)) in enumerate(zip(DAYS, VALUES, strict=True))
        ),
        ["ozone", "sleep quality"],
        DAYS,
    ),
    "Japanese": (
        (
            "ダウンロードした時刻：2024/01/05 10:00:00\n\n,東京,東京,東京\n"
            "年月日,平均気温(℃),平均気温(℃),降水量(mm)\n,,,\n,,品質情報,\n"
            + "".join(
                f"{t:%Y/%-m/%-d},{a},{8 - n % 2 * 3},{b}\n"
                for n, (t, (a, b)) in enumerate(zip(DAYS, VALUES, strict=True))
            )
        ),
        ["東京 平均気温(℃)", "東京 降水量(mm)"],
        DAYS,
    ),
    "Chinese": (
        ("年,月,收盘价,成交量\n" + format_rows("{t:%Y},{t:%-m},{a},{b}", MONTHS)),
        ["收盘价", "成交量"],
        MONTHS,
    ),
    "Russian": (
        ("Дата;Температура;Осадки\n" + format_rows("{t:%d.%m.%Y};{a};{b}")),
        ["Температура", "Осадки"],
        DAYS,
    ),
    "two days, day first": (
        "time,x,y\n" + format_rows("{t:%d.%m.%Y %R},{a},{b}", HOURS - pd.Timedelta(days=12)),
        ["x", "y"],
        HOURS - pd.Timedelta(days=12),
    ),
    "Excel's clipboard": (
        '\t"Rain\n(mm)"\t5" pipe\r\n' + format_rows("{t:%-m/%-d/%Y}\t ${a:.2f} \t{b}%\r"),
        ["Rain (mm)", '5" pipe'],
        DAYS,
    ),
    "Google Sheets' clipboard": (
        "Date\tx\ty\t\n" + format_rows("{t:%b %-d, %Y}\t{a} €\t{b}\t").replace(".", ",").removesuffix("\n"),
        ["x", "y"],
        DAYS,
    ),
    "a first line of 20,000 characters": (
        "Notes: " + "x" * 20_000 + "\ndate,x,y\n" + DAILY_ROWS,
        ["x", "y"],
        DAYS,
    ),
    "gzip": (gzip.compress(f"date,x,y\n{DAILY_ROWS}".encode()), ["x", "y"], DAYS),
}
RECORDS = [
    {"day": f"{time:%F}", "x": a, "y": str(b)} for time, (a, b) in zip(DAYS, VALUES.tolist(), strict=True)
]
LAYOUTS |= {
    "JSON records": (json.dumps(RECORDS).encode(), ["x", "y"], DAYS),
    "JSON Lines": ("\n".join(map(json.dumps, RECORDS)), ["x", "y"], DAYS),
    "JSON in a wrapper": (json.dumps([{"page": 1}, RECORDS], indent=1), ["x", "y"], DAYS),
    "JSON columns": (
        json.dumps({"lat": 1, "daily": pd.DataFrame(RECORDS).to_dict("list")}, indent=1),
        ["x", "y"],
        DAYS,
    ),
}
