package dev.hindsight.faults;

import dev.hindsight.testing.Vendor;
import java.nio.file.Path;

/** Backups, made and restored with each server's own programs. */
final class Dumps {
  private Dumps() {}

  static void write(Vendor vendor, int port, String database, Path dump) throws Exception {
    if (vendor == Vendor.POSTGRESQL) {
      Programs.run(
          "pg_dump",
          "-h127.0.0.1",
          "-p" + port,
          "-Upostgres",
          "--clean",
          "--if-exists",
          "--file=" + dump,
          database);
    } else {
      Programs.run(
          "mariadb-dump",
          "--no-defaults",
          "-h127.0.0.1",
          "-P" + port,
          "-uroot",
          "--single-transaction",
          "--hex-blob",
          "--result-file=" + dump,
          database);
    }
  }

  /** Replaces what the database has. */
  static void restore(Vendor vendor, int port, String database, Path dump) throws Exception {
    if (vendor == Vendor.POSTGRESQL) {
      Programs.run(
          "psql",
          "-X",
          "-h127.0.0.1",
          "-p" + port,
          "-Upostgres",
          "--single-transaction",
          "--set=ON_ERROR_STOP=1",
          "--file=" + dump,
          database);
    } else {
      Programs.run(
          "sh",
          "-c",
          "mariadb --no-defaults -h127.0.0.1 -P$0 -uroot $1 < \"$2\"",
          "" + port,
          database,
          dump.toString());
    }
  }
}
