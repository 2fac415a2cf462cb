"""A document as a PDF.

`fonts` finds a face for each character, `lines` breaks text into lines, `blocks` and `tables` stack
them as strips, `pages` deals those out, and `drawing` writes the file. HarfBuzz reads, shapes and
subsets the fonts, `emoji` makes pictures of coloured ones, and pydyf writes PDF's syntax. No step
reads text as markup.
"""
