"""`Map.fit`: finding a map again in a window that was moved, resized or zoomed."""
