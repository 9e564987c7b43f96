logic2hw train luts --data "$LOGIC2HW_CORPUS/data/mnist-train.npz" --test "$LOGIC2HW_CORPUS/data/t10k-images-idx3-ubyte.gz" --fit xc7:850 -o mnist28.l2hw --no-plot
