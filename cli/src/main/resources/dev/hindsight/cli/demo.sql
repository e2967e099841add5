CREATE TABLE contacts (id INT PRIMARY KEY, name VARCHAR(50), address VARCHAR(500));
INSERT INTO contacts VALUES (1, 'Jordan', 'Taunusstraße'), (2, 'Meier', 'Bergstraße');
EXEC sys.sp_cdc_enable_table @source_schema = 'dbo', @source_name = 'contacts', @role_name = NULL;
INSERT INTO contacts VALUES (3, 'Schulze', 'Meisenweg');
EXEC sys.sp_cdc_set_context @app_user = 'ann', @note = 'Jordan has moved';
UPDATE contacts SET address = 'Birkenallee' WHERE name = 'Jordan';
DELETE FROM contacts WHERE name = 'Meier';
SELECT __$operation, id, name, address FROM cdc.dbo_contacts_CT ORDER BY __$start_lsn, __$operation;
