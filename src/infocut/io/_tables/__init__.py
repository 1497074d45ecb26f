"""One reader for CSV, TSV, Parquet and XLSX."""
