package dev.hindsight.benchmarks;

import jakarta.persistence.Entity;
import jakarta.persistence.Id;
import jakarta.persistence.Table;
import org.hibernate.envers.Audited;

/** A row of the {@link Ledger}, for JPA. */
@Entity
@Table(name = "account")
@Audited
public class Account {
  @Id int id;
  int branch;
  int balance;
  String owner = "";
  String note = "";

  static Account of(int id) {
    Object[] row = Ledger.row(id);
    Account account = new Account();
    account.id = id;
    account.branch = (Integer) row[1];
    account.balance = (Integer) row[2];
    account.owner = (String) row[3];
    account.note = (String) row[4];
    return account;
  }
}
