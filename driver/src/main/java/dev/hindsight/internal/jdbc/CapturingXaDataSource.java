package dev.hindsight.internal.jdbc;

import dev.hindsight.internal.settings.Settings;
import java.sql.SQLException;
import javax.sql.XAConnection;
import javax.sql.XADataSource;

/** An XA data source whose connections capture. */
public final class CapturingXaDataSource extends WrappedSource implements XADataSource {
  private final XADataSource vendor;
  private final Settings settings;

  public CapturingXaDataSource(XADataSource vendor, Settings settings) {
    super(vendor);
    this.vendor = vendor;
    this.settings = settings;
  }

  @Override
  public XAConnection getXAConnection() throws SQLException {
    return (XAConnection) CapturingPooledConnection.of(vendor::getXAConnection, settings);
  }

  @Override
  public XAConnection getXAConnection(String user, String password) throws SQLException {
    return (XAConnection)
        CapturingPooledConnection.of(() -> vendor.getXAConnection(user, password), settings);
  }
}
