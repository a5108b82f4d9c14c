"""How often Text and Table are right, beside stock RapidOCR and plain Tesseract. See docs/accuracy.md."""
