package dev.hindsight.internal.jdbc;

import static java.util.Objects.requireNonNull;

import dev.hindsight.capture.engine.Deadline;
import dev.hindsight.capture.jdbc.Action;
import dev.hindsight.capture.jdbc.Binding;
import dev.hindsight.capture.jdbc.Errors;
import dev.hindsight.capture.jdbc.SqlFragment;
import dev.hindsight.capture.session.Session;
import dev.hindsight.capture.spi.ScriptMode;
import dev.hindsight.capture.sql.CdcName;
import dev.hindsight.capture.sql.ParsedSql;
import dev.hindsight.capture.sql.StatementKind;
import dev.hindsight.internal.jdbc.VendorRun.Expect;
import dev.hindsight.internal.procedure.JobUpdate;
import dev.hindsight.internal.procedure.Procedures;
import dev.hindsight.internal.query.CdcStatement;
import dev.hindsight.internal.query.HostNames;
import dev.hindsight.internal.query.ResultPages;
import dev.hindsight.internal.query.ScriptFlow;
import dev.hindsight.internal.query.StagingTables;
import dev.hindsight.internal.query.StatementRequest;
import dev.hindsight.internal.query.StatementResult;
import dev.hindsight.internal.query.Variables;
import java.io.UncheckedIOException;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.SQLWarning;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Runs a text that the vendor's statement cannot take as it is: one with cdc objects, or a script.
 */
final class Interpreter implements StatementRequest {
  private final CapturingStatement statement;
  private final Results results;
  private final Parameters parameters;
  private final boolean wantsKeys;
  private final Session session;
  private final Variables variables;
  private final Deadline deadline;

  /** How many parameters the script's earlier statements have. */
  private final int offset;

  private Set<String> hostNames = Set.of();

  Interpreter(
      CapturingStatement statement, Results results, Parameters parameters, boolean wantsKeys)
      throws SQLException {
    Session current = statement.connection.session();
    if (current == null) {
      throw Session.unsupported(statement.connection.delegate());
    }
    this.statement = statement;
    this.results = results;
    this.parameters = parameters;
    this.wantsKeys = wantsKeys;
    this.session = current;
    this.variables = new Variables();
    this.offset = 0;
    this.deadline = new Deadline(statement.getQueryTimeout(), statement.ownStatements::isCancelled);
  }

  private Interpreter(Interpreter script, int offset) {
    this.statement = script.statement;
    this.results = script.results;
    this.parameters = script.parameters;
    this.wantsKeys = script.wantsKeys;
    this.session = script.session;
    this.variables = script.variables;
    this.deadline = script.deadline;
    this.offset = offset;
  }

  /** Runs the statements in turn, and keeps the results that the database would have given. */
  void run(ParsedSql parsed, Expect expect) throws SQLException {
    statement.addWarnings(null);
    ScriptMode mode =
        parsed.usesCdc() || parsed.kind() != StatementKind.SCRIPT
            ? ScriptMode.EACH
            : session.scripts();
    boolean sumsCounts =
        mode == ScriptMode.FIRST_ONLY && expect == Expect.COUNT && statement.source.sql() == null;
    List<ParsedSql> parts =
        mode == ScriptMode.FIRST_ONLY && !sumsCounts
            ? parsed.statements().subList(0, 1)
            : parsed.statements();
    Action all = () -> runAll(parts, parsed.usesCdc(), sumsCounts);
    if (mode == ScriptMode.ATOMIC
        && !parsed.has(StatementKind.BEGIN, StatementKind.COMMIT, StatementKind.ROLLBACK)) {
      session.atomically(all);
    } else {
      all.run();
    }
    if (sumsCounts) {
      long total = results.total();
      results.keepFirst(0);
      results.add(total);
    } else if (mode == ScriptMode.FIRST_RESULT) {
      results.keepFirst(1);
    }
  }

  private void runAll(List<ParsedSql> parts, boolean usesCdc, boolean countsTriggers)
      throws SQLException {
    List<Interpreter> interpreters = new ArrayList<>();
    int used = 0;
    for (ParsedSql part : parts) {
      interpreters.add(new Interpreter(this, used));
      used += part.parameterCount();
    }
    if (!usesCdc) {
      for (int i = 0; i < parts.size(); i++) {
        interpreters.get(i).runOnHost(parts.get(i), countsTriggers);
      }
      return;
    }
    ScriptFlow.run(
        parts.stream().map(ParsedSql::sql).toList(),
        new ScriptFlow.Runner() {
          @Override
          public void run(int index) throws SQLException {
            try {
              interpreters.get(index).runOne(parts.get(index));
            } catch (UncheckedIOException e) {
              throw Errors.unreadable(requireNonNull(e.getCause()));
            }
          }

          @Override
          public boolean holds(int index) throws SQLException {
            Interpreter head = interpreters.get(index);
            head.hostNames = HostNames.in(parts.get(index), session);
            return Variables.holds(parts.get(index).sql(), head);
          }
        });
  }

  /** Runs one statement of a text that has cdc objects somewhere. */
  private void runOne(ParsedSql part) throws SQLException {
    hostNames = HostNames.in(part, session);
    if (variables.run(part, this)) {
      return;
    }
    if (part.kind() == StatementKind.PROCEDURE) {
      add(Procedures.call(part, this));
    } else if (JobUpdate.isOne(part)) {
      results.add(JobUpdate.run(part, this));
    } else if (CdcName.occursIn(part.sql(), hostNames) || variables.areNeededBy(part)) {
      add(CdcStatement.run(part, this));
    } else {
      runOnHost(part, false);
    }
  }

  private void add(StatementResult result) throws SQLException {
    ResultPages pages = result.pages();
    if (pages == null) {
      results.add(result.count());
    } else {
      long maxRows = statement.getMaxRows();
      long limit =
          maxRows > 0 && result.count() > 0
              ? Math.min(maxRows, result.count())
              : Math.max(maxRows, result.count());
      results.add(
          new PagedResultSet(
              pages,
              limit,
              statement.connection,
              statement,
              () -> statement.resultClosed(results)));
    }
  }

  /** Runs one statement of a script as it was written. */
  private void runOnHost(ParsedSql parsed, boolean countsTriggers) throws SQLException {
    String text = parsed.sql().text();
    boolean prepared = statement.source.sql() != null;
    Connection vendor = session.connection();
    Statement own =
        !prepared
            ? vendor.createStatement()
            : wantsKeys
                ? vendor.prepareStatement(text, Statement.RETURN_GENERATED_KEYS)
                : vendor.prepareStatement(text);
    results.own(own::close);
    statement.ownStatements.adopt(own, true);
    for (int index = 1; prepared && index <= parsed.parameterCount(); index++) {
      binding(index).bind((PreparedStatement) own, index);
    }
    VendorRun<Object> run =
        new VendorRun<>(
            statement,
            parsed,
            Expect.ANYTHING,
            List.of(),
            true,
            () ->
                countsTriggers
                    ? (Object) own.executeLargeUpdate(text)
                    : (Object)
                        (prepared ? ((PreparedStatement) own).execute() : own.execute(text)));
    session.execute(parsed, run.on(own));
    statement.addWarnings(own.getWarnings());
    if (run.result() instanceof Boolean first) {
      collect(own, first);
    } else {
      results.add(run.result() instanceof Long count ? count - run.discount() : run.counts()[0]);
    }
    if (parsed.sql().is(0, "USE")) {
      statement.connection.followCatalog();
    }
  }

  private void collect(Statement own, boolean first) throws SQLException {
    if (wantsKeys
        && !first
        && (own instanceof PreparedStatement || session.scripts() == ScriptMode.FIRST_ONLY)) {
      results.keys(own.getGeneratedKeys());
    }
    boolean several = session.scripts() == ScriptMode.EACH;
    for (boolean rows = first;
        rows || own.getUpdateCount() != -1;
        rows = own.getMoreResults(Statement.KEEP_CURRENT_RESULT)) {
      if (rows) {
        results.add(new CapturingResultSet(own.getResultSet(), statement.connection, statement));
      } else {
        results.add(own.getUpdateCount());
      }
      if (!several) {
        break;
      }
    }
  }

  /** Runs a batch's entries one by one, and fails as the database's driver would. */
  static long[] batch(
      CapturingStatement statement,
      Session session,
      Results results,
      List<ParsedSql> texts,
      List<Parameters> entries)
      throws SQLException {
    return new BatchInterpreter(
            session,
            texts,
            index -> {
              try {
                new Interpreter(
                        statement,
                        results,
                        entries.isEmpty() ? Parameters.NONE : entries.get(index),
                        false)
                    .run(texts.get(index), Expect.ANYTHING);
                return Math.max(0, results.count());
              } finally {
                results.close();
              }
            })
        .run();
  }

  @Override
  public Session session() {
    return session;
  }

  @Override
  public Deadline deadline() {
    return deadline;
  }

  @Override
  public StagingTables staging() {
    return statement.connection.staging();
  }

  @Override
  public @Nullable Object value(int parameter) throws SQLException {
    return parameters.value(offset + parameter);
  }

  @Override
  public Binding binding(int parameter) throws SQLException {
    return parameters.binding(offset + parameter);
  }

  @Override
  public Map<String, @Nullable Object> namedValues() {
    return parameters.named();
  }

  @Override
  public Variables variables() {
    return variables;
  }

  @Override
  public Set<String> hostNames() {
    return hostNames;
  }

  @Override
  public boolean canPage() throws SQLException {
    return statement.getResultSetType() == ResultSet.TYPE_FORWARD_ONLY && !parameters.hasStream();
  }

  @Override
  public PreparedStatement prepare(SqlFragment sql) throws SQLException {
    PreparedStatement prepared = statement.ownStatements.prepare(sql, true);
    session.dialect().rows().configure(prepared);
    return prepared;
  }

  @Override
  public void warn(@Nullable SQLWarning warning) {
    statement.addWarnings(warning);
  }
}
