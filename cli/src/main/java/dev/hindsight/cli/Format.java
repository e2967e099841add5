package dev.hindsight.cli;

import dev.hindsight.Change;
import dev.hindsight.Transaction;
import java.io.IOException;

/** A way to write changes. */
interface Format {
  void write(Transaction transaction, Change change) throws IOException;
}
