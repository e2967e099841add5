package dev.hindsight.examples.contacts;

import jakarta.persistence.Entity;
import jakarta.persistence.GeneratedValue;
import jakarta.persistence.GenerationType;
import jakarta.persistence.Id;
import org.jspecify.annotations.Nullable;

/** Somebody in the address book. */
@Entity
public class Contact {
  @Id
  @GeneratedValue(strategy = GenerationType.IDENTITY)
  @Nullable Integer id;

  String name = "";
  String address = "";

  protected Contact() {}

  Contact(String name, String address) {
    this.name = name;
    this.address = address;
  }
}
