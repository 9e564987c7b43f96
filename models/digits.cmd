logic2hw train gates --data digits.csv --layers 200,200 -o digits.l2hw --no-plot
