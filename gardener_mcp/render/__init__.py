"""Documents out of text: Markdown as PDF or HTML, and a table as those or as XLSX."""
