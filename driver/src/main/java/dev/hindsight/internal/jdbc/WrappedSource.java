package dev.hindsight.internal.jdbc;

import java.io.PrintWriter;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import javax.sql.CommonDataSource;

/** What plain and XA data sources forward alike. */
abstract class WrappedSource implements CommonDataSource {
  private final CommonDataSource vendor;

  WrappedSource(CommonDataSource vendor) {
    this.vendor = vendor;
  }

  @Override
  public PrintWriter getLogWriter() throws SQLException {
    return vendor.getLogWriter();
  }

  @Override
  public void setLogWriter(PrintWriter out) throws SQLException {
    vendor.setLogWriter(out);
  }

  @Override
  public void setLoginTimeout(int seconds) throws SQLException {
    vendor.setLoginTimeout(seconds);
  }

  @Override
  public int getLoginTimeout() throws SQLException {
    return vendor.getLoginTimeout();
  }

  @Override
  public java.util.logging.Logger getParentLogger() throws SQLFeatureNotSupportedException {
    return vendor.getParentLogger();
  }
}
