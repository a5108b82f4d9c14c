"""Table and its workings: `search` finds one, `layout` its rows and columns, and `cells` reads them."""
